import pytest

from gpu.rig import TOOLKIT, Rig


@pytest.fixture
def play(run):
    if TOOLKIT is None:
        pytest.skip("built without the CUDA, CUPTI and NVTX headers")
    return Rig(run)
