#!/bin/sh
exec node dist/src/main.js
