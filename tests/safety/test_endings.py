import signal
import time

import pytest

from harness.emulation import native_only
from harness.profiles import Profile
from harness.programs import profiles_in
from safety.checks import (
    BUILDS,
    assert_nothing_lost_in_silence,
    breakdowns,
    finished,
    on_every_build,
    unfinished,
    wait_until,
)


@on_every_build
def test_exceptions_close_the_steps_and_scopes_that_they_leave(run, program):
    profile = Profile(run(program, "exceptions").profile)
    assert profile.step_numbers == list(range(6))
    assert [step["aside"] > 0 for step in breakdowns(profile)] == [True, False] * 3
    names = ("unwound aside", "unwound input", "never opened", "handler")
    assert [len(finished(profile, name)) for name in names] == [3, 3, 0, 6]


@on_every_build
@pytest.mark.parametrize("thread", ["main", "another"])
def test_exit_inside_a_step_keeps_its_code_and_shows_the_step_in_the_trace_only(run, program, thread):
    profile = Profile(run(program, "exit_in_step", thread, code=3).profile)
    assert profile.step_numbers == [0, 1, 2, 3]
    assert len(finished(profile, "finished")) == 1
    assert unfinished(profile) == {"step", "cut short"}


@native_only
def test_a_main_that_ends_with_pthread_exit_still_exits(run):
    profile = Profile(run.finish(run.start("hazards", "pthread_exit_in_main"), timeout=60).profile)
    assert len(finished(profile, "last thread")) == 1
    assert profile.host.stats["stepprof_in_progress"] == 0


def test_the_last_thread_of_the_program_may_stop_and_go_on(run):
    assert Profile(run("hazards", "stop_on_the_last_thread", code=6).profile).step_numbers == [0, 1, 2]


def test_exit_from_a_signal_handler_saves_the_profile(run):
    profile = Profile(run("hazards", "exit_in_signal_handler", code=4).profile)
    assert profile.step_numbers[:3] == [0, 1, 2]
    assert profile.host.stats["stepprof_in_progress"] == 0


@pytest.mark.parametrize("killer", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_xprof_opens_what_a_killed_job_had_saved(run, viewers, killer):
    process = run.start("hazards", "endless", STEPPROF_STEPS="all")
    time.sleep(5)
    wait_until(lambda: any(len(Profile(path).steps) > 50 for path in profiles_in(run.logdir)))
    process.send_signal(killer)
    path = run.finish(process, code=-killer).profile
    numbers = Profile(path).step_numbers
    assert numbers == list(range(len(numbers)))
    for viewer in viewers:
        overview = viewer.overview(path)
        assert set(overview.step_numbers) >= set(numbers[1:-1])
        assert overview.ms["input"] >= 4.9
        assert "was killed" in overview.banners


def test_writes_stalled_for_10_s_hold_up_no_step_and_lose_nothing(run):
    """The loop itself ends the stall, so it would hang if it waited for the disk. The builds wait side by side."""
    started = {name: run.start(name, "stalled_writes", STEPPROF_STEPS="all", STEPPROF_LOGDIR=name) for name in BUILDS}
    for name, process in started.items():
        steps = int(run.finish(process).facts[0]["steps"])
        [path] = profiles_in(run.folder / name)
        profile = Profile(path)
        assert profile.step_numbers == list(range(steps))
        assert len(finished(profile, "layer")) == 20 * (steps - 1)
        assert_nothing_lost_in_silence(profile, 20 * (steps - 1) + 1)


def test_stop_and_exit_give_up_on_a_disk_that_never_answers(run):
    cases = {f"{name}-{how}": (name, how) for name in BUILDS for how in ("stop", "exit")}
    started = {
        logdir: run.start(name, "writes_never_return", how, STEPPROF_LOGDIR=logdir)
        for logdir, (name, how) in cases.items()
    }
    wait_until(lambda: all(profiles_in(run.folder / logdir) for logdir in cases))
    (run.folder / "saved").touch()
    for logdir, process in started.items():
        outcome = run.finish(process, code=5)
        assert outcome.facts == ([{"ok": 0}] if logdir.endswith("stop") else [])
        assert outcome.stderr.count("gave up waiting") == 1
        [path] = profiles_in(run.folder / logdir)
        assert Profile(path).step_numbers[0] == 0
