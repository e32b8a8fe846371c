#!/bin/sh
exec mvn -B -q compile dependency:copy-dependencies -DincludeScope=runtime
