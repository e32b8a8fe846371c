#!/bin/sh
exec python3 -m soccer
