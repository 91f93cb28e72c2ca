import pytest

pytest.register_assert_rewrite("gpu.rig")

from gpu.rig import TOOLKIT, Rig  # noqa: E402


@pytest.fixture
def play(run):
    if TOOLKIT is None:
        pytest.skip("built without the CUDA, CUPTI and NVTX headers")
    return Rig(run)
