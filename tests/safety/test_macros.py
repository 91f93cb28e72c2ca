import subprocess
from collections import Counter

import pytest

from harness.emulation import native_only
from harness.paths import BIN
from harness.profiles import Profile
from safety.checks import curve

NOTHING = dict.fromkeys(["step", "scope", "input", "wait", "aside", "count", "value", "recording"], 0)
STEP_ONLY = NOTHING | {"step": 1}
BETWEEN_CAPTURES = STEP_ONLY | {"count": 1}
EVERYTHING = dict.fromkeys(NOTHING, 1)


@pytest.mark.parametrize(
    ("program", "steps", "in_steps"),
    [
        ("surface", "auto", [EVERYTHING] * 3),
        ("surface", "1:2", [BETWEEN_CAPTURES, EVERYTHING, BETWEEN_CAPTURES]),
        ("surface", "off", [STEP_ONLY] * 3),
        ("surface_disabled", "all", [STEP_ONLY] * 3),
    ],
)
def test_arguments_are_evaluated_once_when_needed_and_otherwise_never(run, program, steps, in_steps):
    assert run(program, "evaluations", STEPPROF_STEPS=steps).facts == [NOTHING, *in_steps, STEP_ONLY]


def test_a_macro_is_one_statement_wherever_it_stands(run):
    profile = Profile(run("surface", "statement_forms").profile)
    assert profile.step_numbers == [7]
    names = Counter(event.name for event in profile.host.recorded if "kind" in event.stats)
    assert names == {"a": 1, "b": 1, "taken": 1, "bound": 1, "in a lambda": 1, "templated_layer": 2}
    assert curve(profile, "v") == [1, 2]
    [bound] = profile.host.named("bound")
    assert (bound.stats["rows"], bound.stats["columns"]) == (2, 3)
    assert "macros.cpp:" in bound.stats["source"]


def test_arguments_keep_their_types_and_values(run):
    host = Profile(run("surface", "argument_types").profile).host
    expected = {
        "numbers": {"least": -(2**63), "most": 2**64 - 1, "real": 0.25, "flag": "true"},
        "texts": {"literal": "a", "temporary": "b" * 40, "view": "cd", "null": "(null)"},
        "others": {"split": 1, "long": "x" * 256},
    }
    for name, arguments in expected.items():
        [event] = host.named(name)
        assert {key: event.stats[key] for key in arguments} == arguments


def test_a_scope_copies_its_name_and_takes_a_kind(run):
    host = Profile(run("surface", "run_time_names").profile).host
    kinds = ["Compute", "Input", "Wait", "Aside"]
    expected = {f"a name too long to lie within the string {i}": kind for i, kind in enumerate(kinds)}
    shown = {event.name: event.stats["kind"] for event in host.recorded if "kind" in event.stats}
    assert shown == expected | {"by default": "Compute"}


def test_counts_of_any_thread_go_to_the_open_step_or_else_the_next(run):
    assert curve(Profile(run("surface", "counts").profile), "tokens per step") == [23.5, 123.5, 123.5]


def test_a_step_number_is_only_a_label(run):
    assert Profile(run("surface", "labels", STEPPROF_STEPS="0:4").profile).step_numbers == [5, 5, -3, 2**40]


@pytest.mark.parametrize("scenario", ["statement_forms", "run_time_names", "range_exits", "callbacks", "restarts"])
def test_a_disabled_program_says_and_writes_nothing(run, scenario):
    outcome = run("surface_disabled", scenario)
    assert (outcome.stderr, list(run.folder.iterdir())) == ("", [])
    assert all(result == {"ok": 1, "files": 0} for result in outcome.facts)


@native_only
def test_a_disabled_program_holds_no_recorder():
    def mentions_the_recorder(program):
        return "stepprof_module_slot" in subprocess.check_output(["nm", BIN / program], text=True)

    assert mentions_the_recorder("surface")
    assert not mentions_the_recorder("surface_disabled")
