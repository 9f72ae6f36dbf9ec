#!/bin/sh
# Install this checkout with the pinned libraries. `make install` and cluster nodes call this.
set -eu
cd "$(dirname "$0")"
venv=${1:?give the directory of the environment} extras=${2:?give the extras}
version=$(cat .python-version)
python=${PYTHON:-python$version}

if ! "$python" --version 2>&1 | grep -qF "Python $version."; then
    echo "harness needs Python $version; if it is not on the PATH as python$version, set PYTHON" >&2
    exit 1
fi
if [ -f "$venv/pyvenv.cfg" ] && [ ! -d "$venv/lib/python$version" ]; then
    "$python" -m venv --clear "$venv"  # an environment of another Python cannot be upgraded
elif [ ! -x "$venv/bin/pip" ]; then
    "$python" -m venv "$venv"
fi

# gensim builds while pip installs the rest. Cython's pin must reach that build, whichever pip runs it.
wheels=$(mktemp -d)
trap 'rm -rf "$wheels"' EXIT
PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
    "$venv/bin/python" -m harness.install_gensim "$wheels" &
"$venv/bin/pip" --quiet install --no-compile --editable ".[$extras]" --constraint constraints.txt
wait $!
"$venv/bin/pip" --quiet install --no-compile --find-links "$wheels" gensim --constraint constraints.txt

# pip would use one core. Like pip, ignore the files that are not valid Python.
"$venv/bin/python" -W ignore -m compileall -qq -j 0 -x 'site-packages/.*/tests/' "$venv/lib" harness || true
