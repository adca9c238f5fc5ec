#!/bin/sh
# Installs the Temporal server that the tests of several machines start, as DIR/bin/temporal.
set -eu

mkdir -p "${1:?usage: temporal.sh DIR}/bin"
dir=$(cd "$1" && pwd)
prefix=$dir/temporal
spec=temporalio-cli=1.7.0

if [ "$(cat "$prefix/.specs" 2>/dev/null)" != "$spec" ]; then
	rm -rf "$prefix"
	micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$spec" >/dev/null
	echo "$spec" >"$prefix/.specs"
fi
ln -sf "$prefix/bin/temporal" "$dir/bin/temporal"
