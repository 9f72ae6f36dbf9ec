#!/bin/sh
# Install this checkout on a node. The pinned versions give every node the same Ray.
set -eu
cd "$(dirname "$0")/.."
venv=~/.harness-venv

exec 9>"$venv.lock"
flock 9  # nodes can share a home folder
if ! cat pyproject.toml constraints.txt | cmp -s - "$venv/installed"; then
    sh install.sh "$venv" aws,pretrained
    cat pyproject.toml constraints.txt >"$venv/installed"
fi

# Ray runs its commands in a login shell that has read this file.
line='export PATH=~/.harness-venv/bin:$PATH'
grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >>~/.bashrc
