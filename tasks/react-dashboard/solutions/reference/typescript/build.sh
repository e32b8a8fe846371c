#!/bin/sh
set -e
npm install --prefer-offline
npm run build
