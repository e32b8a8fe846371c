#!/bin/sh
npm install --prefer-offline --no-save && npm run build
