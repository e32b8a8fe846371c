#!/bin/sh
set -e
python -m pip install --quiet -r requirements.txt
