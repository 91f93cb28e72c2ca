import pytest

from harness.profiles import Profile
from safety.checks import encloses, finished


def test_a_range_gives_a_step_per_element_with_its_fetching_as_input(run):
    outcome = run("surface", "range_with_a_sentinel")
    assert outcome.facts == [{"sum": 6}]
    profile = Profile(outcome.profile)
    assert profile.step_numbers == [0, 1, 2, 3]
    inputs = profile.host.named("next batch")
    for number, step in enumerate(profile.steps):
        inside = [event for event in profile.host.events if "source" in event.stats and encloses(step, event)]
        assert [event.name for event in inside] == ["advance" if number else "begin", "compare", "read", "body"]
        assert [any(encloses(scope, event) for scope in inputs) for event in inside] == [True, True, True, False]


@pytest.mark.parametrize("program", ["surface", "surface_disabled"])
def test_a_range_borrows_an_lvalue_and_owns_an_rvalue(run, program):
    [facts] = run(program, "range_ownership").facts
    assert facts == {"vector": 20, "array": 40, "proxy": 1, "owners_in_loop": 3, "owners_after": 1}


def test_leaving_a_range_ends_its_step_and_the_next_range_numbers_on(run):
    profile = Profile(run("surface", "range_exits").profile)
    assert profile.step_numbers == list(range(6))
    for name in ("after break", "after throw"):
        [event] = finished(profile, name)
        assert not any(encloses(step, event) for step in profile.steps)
    # Three steps of validation and the epoch.
    assert len(finished(profile, "step")) == 4
