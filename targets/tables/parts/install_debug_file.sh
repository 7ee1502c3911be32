#!/bin/sh
# usage: install_debug_file.sh beside|by-build-id PROGRAM ROOT
# Copies PROGRAM.debug to where a debugger looks for it, in a capture's root.
set -eu
place=$1 program=$2 root=$3

if [ "$place" = beside ]; then
    destination=$(find "$root" -type f -name "$program").debug
else
    name=$(readelf --notes "$program" | sed -n 's|.*Build ID: \(..\)|\1/|p')
    destination=$root/usr/lib/debug/.build-id/$name.debug
fi
install -D -m 644 "$program.debug" "$destination"
