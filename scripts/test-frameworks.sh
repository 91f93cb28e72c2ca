#!/usr/bin/env bash
# Records short loops in the real TensorFlow, Keras, JAX and PyTorch, on the CPU, and checks the steps that the command
# finds in them. It needs micromamba, and the build that test.sh leaves. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

[[ -x build/test/bin/stepprof ]] || fail "run scripts/test.sh first."

# PyPI's PyTorch would bring gigabytes of CUDA libraries, so that one comes from conda-forge, and with it the Python.
from_conda=(python=3.12 pip 'pytorch=2.13.0=cpu_generic*')
from_pypi=(tensorflow-cpu==2.22.1 keras==3.16.0 jax==0.10.2 optax==0.2.9)
prefix=$venvs/frameworks
pins="${from_conda[*]} ${from_pypi[*]}"
if [[ ! -f $prefix/installed.txt || $(<"$prefix/installed.txt") != "$pins" ]]; then
  command -v micromamba >/dev/null ||
    fail "micromamba is not on PATH. Install it (it is one executable, from the mamba project), then run this again."
  echo "Installing $pins"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${from_conda[@]}"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore "${from_pypi[@]}"
  echo "$pins" >"$prefix/installed.txt"
fi

# The loops run one at a time, because each is timed and uses every core.
STEPPROF_TEST_FRAMEWORKS=1 exec "$venvs/xprof-2.24/bin/python" -m pytest -q tests/frameworks "$@"
