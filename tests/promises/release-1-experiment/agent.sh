#!/bin/sh
echo '{"cost_usd": 2}' > "$RETORT_USAGE_FILE"
if [ "$RETORT_FACTOR_MOOD" = wrong ]; then echo bye; else echo hello; fi > greeting
