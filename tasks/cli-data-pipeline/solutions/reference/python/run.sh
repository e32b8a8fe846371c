#!/bin/sh
exec python -m csvpipe "$@"
