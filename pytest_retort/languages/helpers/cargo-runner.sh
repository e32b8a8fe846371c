#!/bin/sh
# Cargo starts each test program through this. It keeps the program's list of tests, the
# harness's own log of their results, and the exit code, in the folder beside this script.
program=$1
log=$(dirname "$0")/results/$(basename "$program")
if [ -e "$log.harness" ]; then
    "$@" --list --format=terse >"$log.list"
    "$@" --logfile="$log.log"
else
    "$@"
fi
code=$?
echo $code >"$log.code"
exit $code
