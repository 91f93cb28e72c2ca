"""The SDK built with mingw-w64, under wine. scripts/test-platforms.sh builds the programs and runs these."""

import json
import os
import shutil
import subprocess
import time

import pytest

from harness.paths import BUILD
from harness.profiles import Profile
from harness.programs import environment, profiles_in

PROGRAMS = BUILD.parent / "windows" / "bin"
WINE = {"WINEPREFIX": BUILD.parent / "wine", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}

pytestmark = pytest.mark.skipif("STEPPROF_TEST_WINDOWS" not in os.environ, reason="run scripts/test-platforms.sh")


@pytest.fixture
def wine(run):
    def call(*arguments, program="windows_loops", **variables):
        return run(shutil.which("wine"), PROGRAMS / f"{program}.exe", *arguments, **WINE, **variables)

    return call


def test_the_overview_agrees_with_the_loops_own_clock(wine, viewers):
    outcome = wine("known_sleeps")
    truth = {}
    for fact in outcome.facts:
        truth.setdefault(int(fact["n"]), {}).update(fact)
    for viewer in viewers:
        overview = viewer.overview(outcome.profile)
        assert set(overview.step_numbers) >= set(range(1, 11))
        for row in overview.steps:
            own = truth[int(row["stepnum"])]
            assert 0.98 * own["least"] <= row["stepTimeMs"] <= 1.02 * own["most"]
            assert 0.98 * own["input"] <= row["infeedTimeMs"] <= 1.02 * (own["most"] - own["compute"])
    assert 'xprof --logdir "Z:/' in outcome.stderr
    assert json.loads(next(outcome.logdir.glob("*.summary.json")).read_text())["runs"][0]["steps"] == 12


@pytest.mark.parametrize(
    "logdir", ["logs/func/20191105\\run 1", "Übungen\\日本語 été\\", "\\".join(["a long name " * 5 + "x"] * 5)]
)
def test_folders_as_people_write_them(wine, xprof, tmp_path, logdir):
    wine("few_steps", STEPPROF_LOGDIR=logdir)
    (profile,) = profiles_in(tmp_path / logdir.replace("\\", "/"))
    assert Profile(profile).step_numbers == [0, 1, 2]
    assert xprof.overview(profile).steps


def test_a_folder_with_a_drive_letter(wine, tmp_path):
    wine("few_steps", STEPPROF_LOGDIR="Z:" + str(tmp_path / "absolute").replace("/", "\\"))
    assert len(profiles_in(tmp_path / "absolute")) == 1


def test_options_are_utf8(wine, tmp_path):
    assert wine("folder_in_options").facts == [{"started": 1, "files": 1}]
    assert len(profiles_in(tmp_path / "journaux" / "été 日本")) == 1


def test_a_folder_that_windows_refuses_is_named_and_training_goes_on(wine):
    stderr = wine("few_steps", STEPPROF_LOGDIR="logs\\10:30?").stderr
    assert "cannot write to the log folder" in stderr and "10:30?" in stderr and "3 steps" in stderr


def test_a_second_run_keeps_the_first(wine):
    wine("few_steps", STEPPROF_RUN="same")
    assert len(wine("few_steps", STEPPROF_RUN="same").profiles) == 2


def test_no_scope_is_lost_to_threads_dlls_or_exit(wine):
    profile = Profile(wine("threads_and_dlls", code=3, STEPPROF_STEPS="all").profile)
    assert profile.step_numbers == list(range(100))
    for name in ("on a pthread", "on a native thread", "in a DLL"):
        assert len(profile.host.named(name)) == 100
    assert len(profile.host.named("static destructor")) == 1


def test_a_recorder_in_a_dll_saves_at_exit(wine):
    profile = Profile(wine("loop_in_a_dll").profile)
    assert profile.step_numbers == list(range(5))
    assert profile.host.stats["stepprof_in_progress"] == 0


def test_c(wine):
    assert len(Profile(wine(program="windows_c_loop").profile).host.named("from C")) == 4


def test_a_trigger_file_captures_a_live_job(tmp_path, xprof):
    logdir = tmp_path / "stepprof-logs"
    command = ["wine", PROGRAMS / "windows_loops.exe", "until_killed"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(**WINE, STEPPROF_STEPS="manual")) as job:
        try:
            while job.poll() is None and not any(len(Profile(path).steps) == 4 for path in profiles_in(logdir)):
                if list(logdir.glob(".stepprof/*/rank0")) and not list(logdir.glob(".stepprof/*/order0.txt")):
                    (logdir / "capture").write_bytes("4\r\n".encode("utf-16"))
                time.sleep(0.5)
        finally:
            job.kill()
    assert len(Profile(profiles_in(logdir)[0]).steps) == 4
    assert xprof.overview(profiles_in(logdir)[0]).steps


def test_messages_stay_out_of_a_file_that_takes_the_place_of_stderr(run, wine):
    outcome = wine("closes_stderr")
    assert (run.folder / "weights.bin").read_bytes() == b""
    assert "open with" in (outcome.logdir / "stepprof.log").read_text()
