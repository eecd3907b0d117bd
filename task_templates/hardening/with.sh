#!/bin/sh
# Runs a command while the repository holds another version of the code, and then puts the fix back.
# Usage: sh snowpr-hardening/with.sh VERSION COMMAND...
here=$(cd "$(dirname "$0")" && pwd)
version=$1
shift
[ "$version" != fix ] || exec "$@"
apply() { git -C "$here/.." apply --whitespace=nowarn "$@" "$here/$version.patch"; }
apply || exit
# Python would take a file of the same size and second for the one that it has compiled.
trap 'sleep 1; apply --reverse' EXIT
trap 'exit 130' INT TERM
sleep 1
"$@"
