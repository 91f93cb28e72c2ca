import pytest

from harness.paths import BIN


@pytest.fixture(autouse=True)
def _needs_nvtx(run, monkeypatch):
    if not (BIN / "nvtx_c").exists():
        pytest.skip("built without the stepprof command or the NVTX headers")
    monkeypatch.setenv("TMPDIR", str(run.folder))


@pytest.fixture
def profile_of(run):
    """Runs `stepprof run OPTIONS -- PROGRAM ARGUMENTS`. A program is a name in the build's bin folder, or a path."""

    def call(program, *arguments, options=(), **variables):
        return run("stepprof", "run", *options, "--", BIN / program, *arguments, **variables)

    return call
