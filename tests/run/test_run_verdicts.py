"""A loop gets one verdict, whether macros, the C interface or NVTX ranges mark it."""

import json

import pytest

WAYS = ("macros", "c", "pushed", "started")
# What a busy machine makes of a loop that would be compute-bound on an idle one.
SHORT_OF_CORES = {"waiting for a core", "busy neighbour", "CPU-limited"}


@pytest.mark.parametrize(
    ("kind", "verdict", "advice"),
    [
        ("input", "input-bound", "slow-input"),
        ("wait", "wait-bound", "long-wait"),
        ("aside", "compute-bound", "costly-aside"),
    ],
)
@pytest.mark.parametrize("way", WAYS)
def test_a_sleep_in_a_marked_scope_is_charged_to_that_scope_alone(run, profile_of, way, kind, verdict, advice):
    if way in ("macros", "c"):
        run("every_way", "computes_then_sleeps", way, kind)
    else:
        profile_of("every_way", "computes_then_sleeps", way, kind, options=(f"--{kind}-range", "pause"))
    [summary] = json.loads(run("stepprof", "summary", "--json", run.logdir).stdout)["runs"]
    assert ("compute-bound" if summary["verdict"] in SHORT_OF_CORES else summary["verdict"]) == verdict
    codes = [finding["code"] for finding in summary["findings"]]
    assert advice in codes
    assert [code for code in codes if code.startswith("blocked")] == []
