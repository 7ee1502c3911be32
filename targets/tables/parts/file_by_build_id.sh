#!/bin/sh
# usage: file_by_build_id.sh PROGRAM
# Moves PROGRAM.debug to where a debugger looks for it by build ID, with the current folder as the root.
set -eu

name=$(readelf --notes "$1" | sed -n 's|.*Build ID: \(..\)|\1/|p')
install -D -m 644 "$1.debug" "usr/lib/debug/.build-id/$name.debug"
rm "$1.debug"
