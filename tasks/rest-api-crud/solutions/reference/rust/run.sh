#!/bin/sh
exec target/debug/books
