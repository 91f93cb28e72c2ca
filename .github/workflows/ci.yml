# Runs .ci/run on Debian 12, whose compilers and clang-format the project is tested with. No GPU is needed.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:12
      # Docker's system-call filter would rule out the perf events that the tests of stack samples use.
      options: --init --security-opt seccomp=unconfined --shm-size 1g
    env:
      CUDA_HOME: /opt/cuda/targets/x86_64-linux
    steps:
      - name: Install what the next steps need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install nvcc, and the headers and libraries of CUDA, CUPTI, NVTX and cuBLAS
        run: |
          micromamba create --yes --prefix /opt/cuda --override-channels --channel conda-forge cuda-version=12.9 \
            cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-driver-dev cuda-cupti-dev cuda-nvtx-dev libcublas-dev
          echo /opt/cuda/bin >>"$GITHUB_PATH"
      - name: Build, test and lint
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run
