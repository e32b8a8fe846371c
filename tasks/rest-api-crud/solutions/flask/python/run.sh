#!/bin/sh
exec python -m flask --app app run --host 127.0.0.1 --port "${PORT:-8000}" --reload
