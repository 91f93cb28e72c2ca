"""last:N, and what a job that hangs leaves behind."""

import re

import pytest

from jobs.driver import wait_until

HANG = ("enter step", "pass 9", "enter reduce")


def await_save_with(logs, scope: str, ms: float):
    def saved():
        profile = logs.runs() and logs.profile("exp")
        return profile and any(event.ms == pytest.approx(ms) for event in profile.host.named(scope)) and profile

    return wait_until(saved)


def test_the_last_steps_are_saved_at_exit(launch, logs, xprof):
    stderr = launch("last:200").do("train 5000").finish()
    assert logs.steps() == {"exp": [*range(4800, 5000)]}
    assert len(logs.profile("exp").host.named("backward")) == 200
    overview = xprof.overview(logs.runs()["exp"])
    assert (overview.step_ms, overview.ms["input"]) == (10, 2)
    assert "no step has ended" not in stderr


def test_a_job_shorter_than_n_is_saved_whole(launch, logs):
    launch("last:200").do("train 7").finish()
    assert logs.steps() == {"exp": [*range(7)]}


def test_they_are_saved_once_a_minute_so_a_killed_job_leaves_them(launch, logs):
    job = launch("last:20").do("pace 100")
    # A step takes a second.
    for last_of_previous_minute in range(-1, 300, 60):
        job.do("train 60")
        wait_until(lambda step=last_of_previous_minute: max(logs.steps_so_far("exp"), default=-2) >= step)
    job.kill()
    (steps,) = logs.steps().values()
    assert steps == [*range(steps[0], steps[0] + 20)]
    assert steps[-1] >= 299


def test_a_hang_in_a_wait_is_told_and_stays_in_the_profile(launch, logs, viewers):
    job = launch("last:20").do("train 30", *HANG, "pass 4000")
    job.await_message("no step has ended")
    assert re.search(
        r'for 4\.01 s: step 30 is stuck in wait "reduce" \(\S*scripted_job\.cpp:\d+\) for 4\.00 s', job.stderr
    )
    await_save_with(logs, "reduce", 4000)
    job.do("pass 600000")
    profile = await_save_with(logs, "reduce", 604000)
    job.kill()

    assert job.stderr.count("no step has ended") == 1
    assert profile.step_numbers == [*range(10, 30)]
    for viewer in viewers:
        overview = viewer.overview(logs.runs()["exp"])
        assert overview.step_ms == 10
        assert 'step 30 is stuck in wait "reduce"' in overview.banners


@pytest.mark.parametrize("steps", ["auto", "all"])
def test_an_open_window_shows_the_hang_too(launch, logs, steps):
    job = launch(steps).do("train 30", *HANG, "pass 4000")
    profile = await_save_with(logs, "reduce", 4000)
    job.kill()
    assert profile.step_numbers == [*range(30)]


def test_a_hang_in_the_first_step_is_told_after_a_minute(launch):
    job = launch("last:20").do("enter step", "enter load", "pass 59000", "settle", "pass 1000")
    job.await_message("no step has ended")
    assert 'for 60.0 s: step 0 is stuck in input "load"' in job.stderr


def test_a_hang_right_after_a_long_checkpoint_is_told(launch, logs):
    job = launch("last:20").do("train 30", "enter checkpoint", "pass 20000")
    await_save_with(logs, "checkpoint", 20000)
    assert "no step has ended" not in job.stderr
    job.do("leave", *HANG, "pass 120000").await_message('step 30 is stuck in wait "reduce"')


def test_the_step_after_a_checkpoint_is_not_called_stuck(launch, logs):
    job = launch("last:20").do("train 30", "settle", "enter checkpoint", "pass 2995", "leave", *HANG, "pass 1")
    stderr = job.do("settle", "settle", "leave", "leave", "train 5").finish()
    assert "no step has ended" not in stderr
    assert logs.steps() == {"exp": [*range(16, 36)]}


def test_a_job_that_recovers_loses_the_banner(launch, logs):
    job = launch("last:20").do("train 30", *HANG, "pass 4000")
    job.await_message("is stuck")
    job.do("leave", "leave", "train 5").finish()
    profile = logs.profile("exp")
    assert profile.step_numbers == [*range(16, 36)]
    assert "stuck" not in profile.banners
