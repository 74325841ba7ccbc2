#!/bin/sh
said=$(sh greet.sh)
[ "$said" = "Hello, world!" ] || { echo "FAIL: with no name it said: $said"; exit 1; }
