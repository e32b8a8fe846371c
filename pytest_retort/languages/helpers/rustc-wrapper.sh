#!/bin/sh
# As RUSTC_WORKSPACE_WRAPPER, gives options to the work's own crates and none of their dependencies.
exec "$@" $RETORT_RUSTC_OPTIONS
