#!/bin/sh
exec bin/books
