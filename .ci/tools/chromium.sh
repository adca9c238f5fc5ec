#!/bin/sh
# Installs Debian's Chromium for the tests of the web page, unless the machine has a Chromium.
# Usage: chromium.sh DIR. It is linked as DIR/bin/chromium.
set -eu

mkdir -p "${1:?usage: chromium.sh DIR}/bin"
[ ! -x "$1/bin/chromium" ] || exit 0

if ! command -v chromium >/dev/null; then
	as_root=
	[ "$(id -u)" = 0 ] || as_root=sudo
	$as_root apt-get update -qq
	$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null
fi
ln -sf "$(command -v chromium)" "$1/bin/chromium"
