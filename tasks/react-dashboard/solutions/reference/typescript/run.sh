#!/bin/sh
exec node_modules/.bin/vite preview --host 127.0.0.1 --port "${PORT:-4173}" --strictPort
