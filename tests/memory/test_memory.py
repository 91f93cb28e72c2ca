"""Peaks and growth, in the job's summary, in the command and on XProf's Memory Profile page."""

import json

import pytest

from harness.commands import call
from harness.paths import BIN
from harness.xprof import rows

MIB = 1 << 20


def job(outcome) -> dict:
    return json.loads(next(outcome.logdir.glob("*.summary.json")).read_text())["runs"][0]


def capture(outcome) -> dict:
    return json.loads(call(BIN / "stepprof", "summary", "--json", outcome.profile))["runs"][0]


def pools(summary: dict) -> dict[str, dict]:
    return {pool["name"]: pool for pool in summary["memory"]}


def findings(summary: dict, code: str) -> list[dict]:
    return [finding for finding in summary["findings"] if finding["code"] == code]


@pytest.mark.parametrize(("steps", "churn"), [("all", 0), ("5:9", 0), ("last:6", 0), ("all", 3000)])
def test_xprof_shows_the_true_peak_and_what_it_is_made_of(run, viewers, steps, churn):
    outcome = run("pools", "train", churn, STEPPROF_STEPS=steps)
    for summary in (job(outcome), capture(outcome)):
        heap = pools(summary)["heap"]
        assert (heap["peak_bytes"], heap["peak_scope"], heap["peak_step"]) == (15 * MIB, "backward", 7)
        assert (heap["exact"], heap["unknown_frees"], heap["growth_bytes_per_step"]) == (True, 0, 0)
    assert 'heap: peak 15.0 MiB in "backward" at step 7' in outcome.stderr
    for viewer in viewers:
        page = viewer.page("memory_profile", outcome.profile)["memoryProfilePerAllocator"]
        assert set(page) == {"heap", "resident"}
        assert int(page["heap"]["profileSummary"]["peakStats"]["peakBytesInUse"]) == 15 * MIB
        snapshots = page["heap"]["memoryProfileSnapshots"]
        places = [int(row["snapshotIndex"]) for row in page["heap"]["activeAllocations"]]
        live = [snapshots[place]["activityMetadata"] for place in places if place >= 0]
        sizes = {row["tfOpName"]: int(row["allocationBytes"]) for row in live if int(row["allocationBytes"]) > 0}
        assert sizes == {"forward": 2 * MIB, "backward": 5 * MIB}


def test_allocations_are_no_steps_and_no_calls(run, viewers):
    outcome = run("pools", "train", 5, STEPPROF_STEPS="all")
    for viewer in viewers:
        assert set(range(1, 11)) <= set(viewer.overview(outcome.profile).step_numbers) <= set(range(12))
        ops = rows(viewer.page("framework_op_stats", outcome.profile)[0])
        calls = {op["operation"]: op["occurrences"] for op in ops if op["operation"] != "IDLE"}
        assert (calls["forward"], calls["backward"]) == (12, 12)
        assert not [name for name in calls if "emory" in name or "scope" in name]


def test_a_peak_outside_the_capture_is_the_jobs(run):
    outcome = run("pools", "train", 0, STEPPROF_STEPS="9:11")
    heap = pools(capture(outcome))["heap"]
    assert (heap["peak_bytes"], heap["job_peak_bytes"]) == (13 * MIB, 15 * MIB)
    assert pools(job(outcome))["heap"]["peak_bytes"] == 15 * MIB


def test_a_flood_of_allocations_costs_no_scope_and_hides_no_peak(run):
    summary = capture(run("pools", "train", 3000, STEPPROF_STEPS="all", STEPPROF_MAX_EVENTS=1000))
    assert (summary["steps"], summary["dropped_events"]) == (12, 0)
    assert (pools(summary)["heap"]["peak_bytes"], pools(summary)["heap"]["peak_scope"]) == (15 * MIB, "backward")


def test_a_leak_is_a_finding_and_a_warm_up_or_a_cycle_is_not(run):
    summary = capture(run("pools", "leak_and_warm_up", STEPPROF_STEPS="all"))
    assert [finding["figures"] for finding in findings(summary, "memory-growth")] == [{"bytes_per_step": 3000}]
    assert pools(summary)["arena"]["peak_bytes"] == 6 * MIB


def test_growth_is_found_with_no_capture(run):
    memory = pools(job(run("pools", "leak_and_warm_up", STEPPROF_STEPS="0:2")))
    assert memory["leaky"]["growth_bytes_per_step"] == pytest.approx(3000, rel=0.1)
    assert memory["cache"]["growth_bytes_per_step"] == memory["arena"]["growth_bytes_per_step"] == 0


@pytest.mark.parametrize("kept", [0, 2])
def test_resident_memory_has_its_spikes_and_not_stepprofs_growth(run, kept):
    resident = pools(capture(run("pools", "resident", kept, STEPPROF_STEPS="all")))["resident"]
    assert resident["peak_bytes"] > (100 + 40 * kept) * MIB
    assert resident["growth_bytes_per_step"] == pytest.approx(kept * MIB, rel=0.25)


@pytest.mark.parametrize(("kept_kib", "scopes"), [(40, 0), (40, 300), (40, 1500), (0, 1500)])
def test_stepprofs_own_memory_neither_hides_a_small_leak_nor_adds_to_it(run, kept_kib, scopes):
    outcome = run("pools", "small_leak", kept_kib, scopes)
    for summary in (job(outcome), capture(outcome)):
        assert pools(summary)["resident"]["growth_bytes_per_step"] == pytest.approx(kept_kib * 1024, rel=0.1)


def test_unknown_and_repeated_frees_are_named_and_spoil_nothing(run):
    summary = capture(run("pools", "bad_frees"))
    assert (pools(summary)["<b>"]["peak_bytes"], pools(summary)["<b>"]["unknown_frees"]) == (500, 6)
    [finding] = findings(summary, "unknown-free")
    assert '"<b>" had 6 unknown or repeated frees' in finding["message"]
    assert "pools.cpp:" in finding["message"]


def test_threads_share_a_pool(run):
    blocks = pools(capture(run("pools", "many_live", 100000)))["blocks"]
    assert (blocks["peak_bytes"], blocks["exact"], blocks["unknown_frees"]) == (4000000, True, 0)


def test_past_the_cap_the_peak_is_a_lower_bound(run):
    outcome = run("pools", "many_live", 100000, STEPPROF_MAX_MB=16)
    summary = capture(outcome)
    blocks = pools(summary)["blocks"]
    assert outcome.facts[0]["table"] == MIB
    assert (blocks["exact"], blocks["unknown_frees"]) == (False, 0)
    [finding] = [finding for finding in findings(summary, "memory-inexact") if "blocks" in finding["message"]]
    assert blocks["peak_bytes"] + 10 * finding["figures"]["allocations"] == 4000000
    assert "blocks: peak at least" in outcome.stderr


@pytest.mark.parametrize("word", ["off", " OFF\r"])
def test_off_keeps_no_table(run, word):
    assert run("pools", "many_live", 100, STEPPROF_STEPS=word).facts == [{"table": 0}]


def test_diff_shows_the_peaks(run, tmp_path):
    run("pools", "many_live", 100, STEPPROF_LOGDIR="a")
    run("pools", "many_live", 200, STEPPROF_LOGDIR="b")
    command = (BIN / "stepprof", "diff", tmp_path / "a", tmp_path / "b")
    assert {"name": "blocks", "a_bytes": 4000, "b_bytes": 8000} in json.loads(call(*command, "--json"))["memory"]
    [line] = [line for line in call(*command).splitlines() if line.endswith("blocks")]
    assert line.split()[-8:] == ["3.91", "KiB", "7.81", "KiB", "+3.91", "KiB", "+100.0%", "blocks"]
