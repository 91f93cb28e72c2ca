import pytest

from harness.emulation import native_only
from harness.profiles import Profile
from safety.checks import finished, on_every_build


@on_every_build
def test_a_child_forked_during_a_save_leaves_the_files_alone(run, program):
    # LeakSanitizer would miss, in the child, what the parent's other threads hold.
    outcome = run(program, "fork_during_save", LSAN_OPTIONS="detect_leaks=0")
    assert outcome.facts == [{"recording": 0, "start": 0, "stop": 0}, {"code": 7, "files_unchanged": 1}]
    assert Profile(outcome.profile).step_numbers == list(range(6))
    assert outcome.stderr.count("open with") == 1


@native_only
def test_a_child_inherits_no_lock_that_stepprof_took_on_another_thread(run):
    outcome = run("untimely_forks", "fork_under_every_lock")
    [facts] = outcome.facts
    assert facts["sound_children"] == facts["children"] > 0
    assert Profile(outcome.profile).step_numbers == list(range(20))


@pytest.mark.parametrize(("steps", "captured"), [("all", range(20)), ("5:10", range(5, 10))])
def test_a_child_forked_inside_a_step_records_nothing(run, steps, captured):
    outcome = run("hazards", "fork_in_every_step", STEPPROF_STEPS=steps)
    assert outcome.facts == [{"recording_children": 0}]
    profile = Profile(outcome.profile)
    assert profile.step_numbers == list(captured)
    assert len(finished(profile, "start a loader")) == len(captured)


@on_every_build
@pytest.mark.parametrize("when", ["at once", "after validation"])
def test_a_child_forked_before_the_start_has_a_profile_of_its_own(run, program, when):
    outcome = run(program, "fork_before_start", when)
    assert outcome.facts == [{"code": 0}]
    assert sorted(Profile(path).step_numbers for path in outcome.profiles) == [[0, 1, 2], [100, 101, 102]]
