#!/bin/sh
# Installs the pinned coding agents that the conformance suite drives, and links them in DIR/agents/bin.
# They stay out of DIR/bin, so that a test which puts that folder on PATH cannot start one by accident.
set -eu

dir=$(mkdir -p "${1:?usage: agents.sh DIR}/agents" && cd "$1/agents" && pwd)
packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
@agentclientprotocol/claude-agent-acp@0.117.1"

[ "$(cat "$dir/installed" 2>/dev/null)" = "$packages" ] && exit 0

# The ACP adapter for Claude Code needs Node 22. Claude Code's own sandbox needs bubblewrap and socat.
[ -x "$dir/runtime/bin/node" ] ||
	micromamba create --quiet --yes --prefix "$dir/runtime" --override-channels -c conda-forge nodejs=22 bubblewrap socat >/dev/null
PATH="$dir/runtime/bin:$PATH"

# shellcheck disable=SC2086 # the list is split on purpose
npm install --prefix "$dir" --no-audit --no-fund --no-package-lock --loglevel=error $packages >/dev/null

mkdir -p "$dir/bin"
for program in claude codex gemini opencode claude-agent-acp; do
	ln -sf "../node_modules/.bin/$program" "$dir/bin/$program"
done
for program in node bwrap socat; do
	ln -sf "../runtime/bin/$program" "$dir/bin/$program"
done
echo "$packages" >"$dir/installed"
