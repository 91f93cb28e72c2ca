import pytest

pytest.register_assert_rewrite("cli.command")

from cli.command import Command  # noqa: E402
from gpu.rig import TOOLKIT, Rig  # noqa: E402
from harness.paths import BIN  # noqa: E402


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
