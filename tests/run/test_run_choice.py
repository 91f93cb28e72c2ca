"""Which range becomes the step."""

import re

import pytest

from harness.profiles import Profile


def scope(name: str, *inside: list[str]) -> list[str]:
    return [f"+{name}", *(word for part in inside for word in part), "-"]


def in_thread(words: list[str]) -> list[str]:
    return ["{", *words, "}"]


def in_domain(name: str, words: list[str]) -> list[str]:
    return [f"@{name}", *words, "@"]


def choices(outcome) -> list[str]:
    return re.findall(r'from one start of "(.*)" to the next', outcome.stderr)


def runs(outcome) -> list[Profile]:
    """In the order in which they were saved."""
    files = {file.parent.name: file for file in outcome.profiles}
    return [Profile(files[name]) for name in re.findall(r", run (\S+)$", outcome.stderr, re.MULTILINE)]


def last_steps(outcome) -> list[int]:
    return runs(outcome)[-1].step_numbers


def test_a_step_may_carry_its_number(profile_of):
    names = ["step", "step 7", "step_8", "step9", "Step #10", "STEP: 11", "step[12]", "step 13/100", "step (14)"]
    others = ["steps", "step size", "optimizer step 3", "15", ""]
    outcome = profile_of("nvtx_script", *(word for name in names + others for word in scope(name)))
    assert last_steps(outcome) == [0, *range(7, 15)]


LAYERS = scope("layer") * 12

# The script, the choices in order, and the steps of the last run. A top-level range is chosen at its third start.
LOOPS = {
    "the first of a cycle": ((scope("load") + scope("forward") + scope("optimizer step")) * 20, ["load"], range(2, 19)),
    "the outermost": (scope("work", scope("forward", LAYERS)) * 8, ["work"], range(2, 7)),
    "a started range": (["(work", *LAYERS, ")"] * 8, ["work"], range(2, 7)),
    "inside epochs": (scope("epoch", scope("work") * 5) * 4, ["work"], range(2, 19)),
    "epochs of one batch": (scope("Epoch", scope("forward")) * 8, ["Epoch"], range(2, 7)),
    "inside a wrapper": (scope("app", scope("work") * 20), ["work"], range(15, 19)),
    "a loop's name": (scope("pass", scope("TrainBatch") * 5) * 4, ["TrainBatch"], range(2, 19)),
    "no loop's name": (scope("work", scope("batch norm") * 4, scope("writer") * 4) * 8, ["work"], range(2, 7)),
    "no library": ((in_domain("NCCL", scope("step") * 4) + scope("work")) * 8, ["work"], range(2, 7)),
    "no recursion": (scope("work", scope("work", scope("work"))) * 8, ["work"], range(2, 7)),
    "the main thread": ((in_thread(scope("batch") * 4) + scope("work")) * 8, ["work"], range(2, 7)),
    "another thread": (in_thread(scope("work") * 20), ["work"], range(15, 19)),
    "a thread an epoch": (in_thread(scope("work") * 18) * 2, ["work"], [15, 16, *range(17)]),
    "no forked worker": (scope("fork") + ["F", *scope("decode") * 9, "}"] + scope("work") * 8, ["work"], range(2, 7)),
    "amid one-off names": (
        [word for n in range(8) for word in scope("work", *(scope(f"{n} {i}.jpg") for i in range(100)))],
        ["work"],
        range(2, 7),
    ),
    "not validation": (scope("work") * 200 + scope("val batch") * 50 + scope("work"), ["work"], range(2, 200)),
    "past many layers": (scope("work", LAYERS * 2) * 8, ["layer", "work"], range(2, 7)),
    "past the set-up": (scope("read shard") * 20 + scope("work") * 30, ["read shard", "work"], range(20, 29)),
    "past a prefetcher": (in_thread(scope("decode") * 32) + scope("work") * 8, ["decode", "work"], range(2, 7)),
}


@pytest.mark.parametrize(("script", "chosen", "numbers"), LOOPS.values(), ids=LOOPS)
def test_the_range_that_repeats(profile_of, script, chosen, numbers):
    outcome = profile_of("nvtx_script", *script)
    assert choices(outcome) == chosen
    assert len(outcome.profiles) == len(chosen)
    assert last_steps(outcome) == list(numbers)


def test_a_late_step_range_takes_over_in_a_new_run(profile_of):
    outcome = profile_of("nvtx_script", *scope("warm up") * 6, *scope("step", scope("warm up")) * 5)
    assert 'it is the step instead of "warm up"' in outcome.stderr
    earlier, later = runs(outcome)
    assert (earlier.step_numbers, later.step_numbers) == ([2, 3, 4], [0, 1, 2, 3, 4])
    assert "warm up" in earlier.banners and "warm up" not in later.banners


def test_a_new_run_keeps_the_window(profile_of):
    outcome = profile_of("nvtx_script", *scope("warm up") * 6, *scope("step") * 5, STEPPROF_STEPS="1:3")
    assert last_steps(outcome) == [1, 2]
    assert "wins over" not in outcome.stderr


def test_the_choice_changes_only_a_few_times(profile_of):
    script = [word for i, name in enumerate("abcdefg") for word in scope(name) * (20 + i)]
    assert choices(profile_of("nvtx_script", *script)) == list("abcd")


def test_the_flag_wins_over_step_and_reaches_any_domain(profile_of):
    script = (scope("step") * 2 + in_domain("NCCL", scope("ncclAllReduce"))) * 3
    outcome = profile_of("nvtx_script", *script, options=("--step-range", "ncclAllReduce"))
    assert last_steps(outcome) == [0, 1, 2]
