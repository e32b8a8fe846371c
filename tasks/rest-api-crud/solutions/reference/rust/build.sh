#!/bin/sh
exec cargo build
