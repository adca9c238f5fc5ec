#!/bin/sh
# Installs golangci-lint. Usage: lint.sh DIR
set -eu

dir=${1:?usage: lint.sh DIR}
version=2.12.2
[ -x "$dir/lint-$version/bin/golangci-lint" ] ||
	micromamba create -q -y -p "$dir/lint-$version" -c conda-forge "golangci-lint=$version" >/dev/null
mkdir -p "$dir/bin"
ln -sf "$dir/lint-$version/bin/golangci-lint" "$dir/bin/golangci-lint"
