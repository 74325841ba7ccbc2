#!/bin/sh
# Usage: greet.sh
echo "Hello, world!"
