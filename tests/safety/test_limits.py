import pytest

from harness.emulation import EMULATED, native_only
from harness.profiles import Profile
from safety.checks import assert_nothing_lost_in_silence, breakdowns, dropped


def run_under_cap(run, max_mb, *arguments) -> Profile:
    """The event cap is lifted, so that only the memory cap holds."""
    settings = {"STEPPROF_STEPS": "all", "STEPPROF_MAX_MB": max_mb, "STEPPROF_MAX_EVENTS": 100_000_000}
    outcome = run("hazards", *arguments, **settings)
    [facts] = outcome.facts
    assert EMULATED or facts["peak_mb"] <= max_mb
    profile = Profile(outcome.profile)
    assert_nothing_lost_in_silence(profile, facts["emitted"])
    assert [step["input"] >= 0.99 for step in breakdowns(profile)] == [True] * 10
    return profile


@pytest.mark.parametrize("scenario", ["flood_of_scopes", "flood_of_input", "flood_of_values", "flood_of_text"])
def test_a_flood_stays_within_the_memory_cap_and_falsifies_no_step(run, scenario):
    assert dropped(run_under_cap(run, 16, scenario)) > 0


@pytest.mark.parametrize(("max_mb", "prefix_bytes"), [(16, 0), (16, 240), (256, 0)])
def test_a_million_distinct_names_stay_within_the_memory_cap(run, max_mb, prefix_bytes):
    assert "distinct run-time names" in run_under_cap(run, max_mb, "million_names", prefix_bytes).banners


def test_nesting_10000_deep_is_kept_whole(run, xprof):
    profile = run_under_cap(run, 16, "deep_nesting")
    levels = profile.host.named("level")
    assert len(levels) == 10000
    assert [level.ms for level in levels] == sorted((level.ms for level in levels), reverse=True)
    assert set(xprof.overview(next(run.logdir.rglob("*.xplane.pb"))).step_numbers) >= set(range(1, 9))


def test_256_busy_threads_stay_within_the_memory_cap(run):
    assert dropped(run_under_cap(run, 16, "busy_threads")) > 0


def test_256_idle_threads_leave_room_for_the_loop(run):
    assert dropped(run_under_cap(run, 16, "idle_threads")) == 0


@native_only
def test_15000_threads_in_turn_stay_within_the_memory_cap(run):
    assert run_under_cap(run, 16, "thread_for_every_task").host.named("task")


@pytest.mark.parametrize("steps", ["0:6000/6000", "all,last:100,slow:3x"])
@native_only
def test_floods_in_capture_after_capture_stay_within_the_memory_cap(run, steps):
    outcome = run("hazards", "flood_of_steps", STEPPROF_STEPS=steps, STEPPROF_MAX_MB=16)
    [facts] = outcome.facts
    assert facts["peak_mb"] <= 16
    assert len(outcome.profiles) >= 2


@pytest.mark.parametrize("spare_mb", [4, 40, 90, 100])
def test_a_lack_of_memory_is_owned_up_to_and_training_goes_on(run, spare_mb):
    """Whatever fails first: a thread, the pool, a capture or its save."""
    outcome = run("hazards", "little_address_space", spare_mb, STEPPROF_STEPS="all")
    if not any(failure in outcome.stderr for failure in ("cannot start a thread", "out of memory")):
        assert_nothing_lost_in_silence(Profile(outcome.profile), 400000)
