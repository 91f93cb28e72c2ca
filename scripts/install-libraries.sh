#!/usr/bin/env bash
# Installs libtorch and mlpack from conda-forge, for the examples that use them. See docs/libraries.md.
set -euo pipefail

usage="usage: scripts/install-libraries.sh [PREFIX]   (default: build/libraries in the repository)"
if [[ ${1-} == -h || ${1-} == --help ]]; then
  echo "$usage"
  exit 0
elif [[ $# -gt 1 || ${1-} == -* ]]; then
  echo "$usage" >&2
  exit 2
fi

fail() {
  echo "install-libraries.sh: $*" >&2
  exit 1
}

prefix=${1:-$(cd "$(dirname "$0")/.." && pwd)/build/libraries}
# micromamba takes a bare word for an environment's name.
[[ $prefix == /* ]] || prefix=$PWD/$prefix

# The generic build of libtorch shares OpenBLAS with Armadillo, where the default build would add MKL.
libraries=('libtorch=2.13.0=cpu_generic*' armadillo=14.6.3 ensmallen=2.22.2 cereal=1.3.2)
# mlpack is only headers. Its package's dependencies would add Python and pandas, for bindings that go unused here.
headers=mlpack=4.7.0
pins="${libraries[*]} $headers"
# Marks the folder as ours to replace. It is empty after an installation that failed.
stamp=$prefix/stepprof-libraries.txt

if [[ ! -f $stamp || $(<"$stamp") != "$pins" ]]; then
  command -v micromamba >/dev/null ||
    fail "micromamba is not on PATH. Install it (it is one executable, from the mamba project), then run this again."
  if [[ -f $stamp ]]; then
    find "$prefix/" -mindepth 1 -delete
  elif [[ -e $prefix && (! -d $prefix || -n $(ls -A "$prefix")) ]]; then
    fail "$prefix holds something else, which would be replaced. Name a new or empty folder."
  fi
  trap '[[ ! -d $prefix ]] || touch "$stamp"' EXIT
  options=(--quiet --yes --prefix "$prefix" --override-channels --channel conda-forge)
  micromamba create "${options[@]}" "${libraries[@]}"
  micromamba install "${options[@]}" --no-deps "$headers"
  echo "$pins" >"$stamp"
fi

printf 'libtorch and mlpack are installed. Configure with:\n  -DTorch_ROOT=%q -Dmlpack_ROOT=%q\n' "$prefix" "$prefix"
