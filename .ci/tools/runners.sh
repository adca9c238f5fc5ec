#!/bin/sh
# Installs the test runners whose results naxos reads, for the tests that run them.
# Usage: runners.sh DIR. Programs are linked in DIR/bin, and DIR/runners/node_modules is for test projects to link to.
set -eu

mkdir -p "${1:?usage: runners.sh DIR}/bin" "$1/runners"
dir=$(cd "$1" && pwd)
home=$dir/runners

# conda NAME SPEC... makes the environment NAME unless it was made from the same specs.
conda() {
	prefix=$home/$1
	shift
	[ "$(cat "$prefix/.specs" 2>/dev/null)" != "$*" ] || return 0
	rm -rf "$prefix"
	micromamba create -q -y -p "$prefix" -c conda-forge "$@" >/dev/null
	echo "$*" >"$prefix/.specs"
}

link() {
	from=$1
	shift
	for name; do ln -sf "$from/$name" "$dir/bin/$name"; done
}

conda python python=3.13 pytest=9.1.1 pytest-xdist
link "$home/python/bin" python python3 pytest

# Node's test runner changed after version 20, so a current one is kept beside the machine's own.
conda node nodejs=26.10.0
ln -sf "$home/node/bin/node" "$dir/bin/node-current"
command -v npm >/dev/null || link "$home/node/bin" node npm npx
PATH=$PATH:$dir/bin

packages="vitest@4.1.12 jest@30.5.2 bun@1.5.0 pnpm@10.34.11 yarn@1.22.22"
if [ "$(cat "$home/node_modules/.specs" 2>/dev/null)" != "$packages" ]; then
	echo '{"private": true, "allowScripts": {"bun": true}}' >"$home/package.json"
	# shellcheck disable=SC2086 # one word for each package
	(cd "$home" && npm install --loglevel=error --no-audit --no-fund --save-exact $packages >/dev/null)
	echo "$packages" >"$home/node_modules/.specs"
fi
link "$home/node_modules/.bin" vitest jest bun bunx pnpm yarn

# The toolchain itself is linked, since rustup's stand-ins need the user's home folder.
if ! rust=$(rustc --print sysroot 2>/dev/null) || [ ! -x "$rust/bin/cargo" ]; then
	conda rust rust=1.95
	rust=$home/rust
fi
link "$rust/bin" cargo rustc rustdoc
