#!/usr/bin/env bash
# Builds stepprof, then runs the tests that need a real GPU and the benchmark of what tracing costs.
# Without a GPU it reports both as skipped. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v nvcc >/dev/null && [[ -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]]; then
  PATH=${CUDA_HOME:-/usr/local/cuda}/bin:$PATH
fi

status=0
# One at a time: another process on the GPU would stretch the kernels.
scripts/test.sh tests/gpu/hardware -k real_gpu -n 0 "$@" || status=$?

benchmark=$PWD/build/test/bin/gpu_overhead
if [[ ! -x $benchmark ]]; then
  echo "SKIPPED: gpu_overhead was not built. It needs nvcc 11.8 or later; after installing that, delete build/test."
  # On a machine with a GPU, a check that ran nothing must not pass.
  if nvidia-smi -L >/dev/null 2>&1; then status=1; fi
  exit "$status"
fi

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
echo "GPU overhead benchmark:"
(cd "$logs" && env -u STEPPROF_STEPS -u STEPPROF_LOGDIR "$benchmark") || status=$?
exit "$status"
