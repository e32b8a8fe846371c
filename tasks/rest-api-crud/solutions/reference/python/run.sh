#!/bin/sh
exec python -m books
