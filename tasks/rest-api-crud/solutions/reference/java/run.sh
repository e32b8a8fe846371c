#!/bin/sh
exec java -cp "target/classes:target/dependency/*" books.Main
