"""A job does the same with stepprof as without. A failure names the seed that replays it."""

import subprocess
from pathlib import Path

import pytest

from harness.emulation import native_only
from harness.paths import BIN, BUILD
from harness.programs import environment

pytestmark = native_only
PLANS = ("auto", "last:5", "2:4", "off")


def behaviour(program: str, seed: int, folder: Path, manner: str = "") -> tuple[int, str, list[bytes]]:
    # The log folder holds a file of the user's that has the name of the trigger.
    (folder / "stepprof-logs").mkdir(parents=True)
    (folder / "stepprof-logs/capture").write_text("notes")
    # One job in five starts with no stderr, and one has it in a file, which a limit on file size applies to.
    redirection = ("2>&-", "2>stderr.txt", "", "", "")[seed % 5]
    command = ["sh", "-c", f'exec "$0" {seed} {manner} {redirection}', BIN / program]
    variables = environment(STEPPROF_STEPS=PLANS[seed % len(PLANS)], STEPPROF_MAX_MB=16)
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=60)
    assert "gave up waiting" not in result.stderr, seed
    return (
        result.returncode,
        result.stdout,
        [(folder / name).read_bytes() for name in ("weights.bin", "stepprof-logs/capture")],
    )


@pytest.mark.parametrize("first_seed", range(0, 120, 20))
def test_a_random_job_does_the_same_with_and_without(tmp_path, first_seed):
    codes = set()
    for seed in range(first_seed, first_seed + 20):
        without = behaviour("ordinary_job_disabled", seed, tmp_path / f"{seed}-without")
        assert behaviour("ordinary_job", seed, tmp_path / f"{seed}-with") == without, seed
        codes.add(without[0])
    assert len(codes) > 3
    assert any(tmp_path.glob("*-with/stepprof-logs/plugins/profile/*/*.xplane.pb"))


@pytest.mark.parametrize("program", ["ordinary_job_asan", "ordinary_job_tsan"])
def test_and_so_it_does_under_the_sanitizers(tmp_path, program):
    for seed in range(20):
        without = behaviour("ordinary_job_disabled", seed, tmp_path / f"{seed}-without", "gentle")
        assert behaviour(program, seed, tmp_path / f"{seed}-with", "gentle") == without, seed


def test_the_back_end_has_no_use_for_operator_new():
    symbols = subprocess.check_output(["nm", "--undefined-only", BUILD / "libstepprof.a"], text=True).split()
    assert "mmap" in symbols
    assert [name for name in symbols if name.startswith(("_Znw", "_Zna")) or name in ("opendir", "fopen")] == []
