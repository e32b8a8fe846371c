#!/bin/sh
exec go build -o bin/books .
