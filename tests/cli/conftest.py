import pytest

from cli.command import Command
from gpu.rig import TOOLKIT, Rig
from harness.paths import BIN


@pytest.fixture
def stepprof(run):
    if not (BIN / "stepprof").exists():
        pytest.skip("built without STEPPROF_BUILD_TOOLS")
    return Command(run)


@pytest.fixture
def play(run):
    if TOOLKIT is None:
        pytest.skip("built without the CUDA, CUPTI and NVTX headers")
    return Rig(run)
