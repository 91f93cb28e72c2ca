"""What grows with a job, and what must not: its statistics cover every step, in the same memory."""

import json
import os
import re
import time

import pytest

from harness.emulation import native_only
from jobs.driver import wait_until


def test_the_summary_covers_the_steps_that_no_capture_holds(launch, logs):
    job = launch("10:20").do("spike unscoped 990", "train 4000", "pace 1.5", "train 3000", "spike load 100")
    stderr = job.do("enter checkpoint", "pass 700", "leave", "pace 2", "train 2999").finish()

    document = json.loads((logs.folder / "exp.summary.json").read_text())
    assert document["format_version"] == 1
    (summary,) = document["runs"]
    total_ms = 4000 * 10 + 3000 * 15 + 165 + 2999 * 20
    assert summary["step_ms"] == {
        "mean": pytest.approx(total_ms / 10000),
        "median": pytest.approx(15, rel=0.004),
        "p99": pytest.approx(20, rel=0.004),
        "slowest": 165,
        "first": 1000,
    }
    assert (summary["name"], summary["steps"], summary["slowest_step"]) == ("exp", 10001, 7001)
    assert summary["drift"] == pytest.approx(1)
    assert summary["wall_ms"] == pytest.approx(1000 + total_ms + 700)
    assert summary["between_steps_ms"] == {"aside": 700, "unmarked": 0}
    assert sum(summary["breakdown_ms"].values()) == pytest.approx(summary["step_ms"]["mean"])
    assert summary["breakdown_ms"]["input"] == pytest.approx(((total_ms - 150) / 5 + 150) / 10000)
    assert {rate["name"]: rate["per_second"] for rate in summary["throughput"]} == pytest.approx(
        {"steps": 1e7 / total_ms, "tokens": 64e7 / total_ms}
    )

    text = stderr[stderr.index("the whole job, 10001 steps") :]
    assert "slowest 165 ms (step 7001)" in text
    assert "median 15.0 ms, p99 " in text
    assert "+100.0% in step time" in text


def test_a_capture_of_the_whole_job_is_summarised_once_and_with_its_drift(launch, logs):
    stderr = launch("all").do("train 400", "pace 2", "train 400").finish()
    assert stderr.count("step time  ") == 1
    assert "+100.0% in step time" in stderr
    assert logs.summary("exp")["steps"] == 800


def test_the_json_is_written_when_the_text_is_off(launch, logs):
    assert launch("manual", STEPPROF_SUMMARY="off").do("train 50").finish() == ""
    assert logs.summary("exp")["step_ms"]["median"] == 10


@pytest.mark.parametrize("steps", ["last:200", "manual"])
@native_only
def test_ten_times_more_steps_use_the_same_memory(launch, logs, steps):
    job = launch(steps)
    # Real steps leave the collector time to keep up; these have to wait for it.
    thousand_steps = ["train 1000", "settle"] if steps != "manual" else ["train 1000"]
    job.do(*thousand_steps * 15)
    peak_kib = job.status("VmHWM")
    job.do(*thousand_steps * 135)
    print("peak memory in KiB:", peak_kib, "and then", job.status("VmHWM"))
    # Keeping as little as 8 bytes for each step would exceed this.
    assert job.status("VmHWM") - peak_kib < 1024
    job.finish()
    assert logs.summary("exp")["steps"] == 150000


@native_only
def test_fifty_start_stop_cycles_leak_nothing(launch, logs):
    job = launch("", STEPPROF_SUMMARY="off")
    cycle = ("start", "train 100", "stop")

    def held_after(cycles: int):
        job.do(*cycle * cycles)
        descriptors = len(os.listdir(f"/proc/{job.process.pid}/fd"))
        return job.state["heap_bytes"], job.status("VmRSS"), descriptors

    heap_bytes, resident_kib, descriptors = held_after(10)
    after = held_after(50)
    print("growth of the heap in bytes, and of resident memory in KiB:", after[0] - heap_bytes, after[1] - resident_kib)
    assert after[0] - heap_bytes < 4096
    assert after[1] - resident_kib < 1024
    assert after[2] == descriptors
    wait_until(lambda: job.status("Threads") == 1)
    assert job.state["files_saved"] == 60
    assert sorted(logs.steps().values()) == [[*range(first, first + 100)] for first in range(0, 6000, 100)]


def test_the_default_has_the_scopes_of_all_steps_and_says_which_one_grew(launch, logs):
    job = launch("auto")
    for pace in [1] * 5 + [2] * 5:
        job.do(f"pace {pace}", "train 320", "settle")
        # The history gets a new part twice in a second of real time.
        time.sleep(0.6)
    job.finish()

    summary = logs.summary("exp")
    assert summary["scope_steps"] > 3000
    per_step = {row["name"]: row["self_ms"] / summary["scope_steps"] for row in summary["scopes"]}
    assert per_step == pytest.approx({"load": 3, "forward": 4.5, "backward": 6, "reduce": 1.5}, rel=0.03)
    (slowdown,) = [finding for finding in summary["findings"] if finding["code"] == "slows-down"]
    assert slowdown["figures"] == pytest.approx({"since_step": 1600, "before_ms": 10, "after_ms": 20}, rel=0.13)
    # The block of sampled steps in which the pace changed counts toward one side.
    grew = re.search(r'the scope "backward" grew from (\S+) ms to (\S+) ms', slowdown["message"])
    assert (float(grew[1]), float(grew[2])) == pytest.approx((4, 8), rel=0.07)


def test_quick_steps_are_sampled_and_still_give_the_shares_of_the_whole_job(launch, logs):
    job = launch("auto").do("pace 0.01")
    for _ in range(20):
        job.do("train 5000", "settle")
    job.do("pace 0.03")
    for _ in range(10):
        job.do("train 5000", "settle")
    job.finish()

    summary = logs.summary("exp")
    assert 1000 < summary["scope_steps"] < 0.04 * summary["steps"]
    assert summary["scope_step_ms"] == pytest.approx(summary["step_ms"]["mean"], rel=0.05)
    shares = {
        row["name"]: row["self_ms"] / summary["scope_steps"] / summary["step_ms"]["mean"] for row in summary["scopes"]
    }
    assert shares == pytest.approx({"load": 0.2, "forward": 0.3, "backward": 0.4, "reduce": 0.1}, abs=0.02)


def test_the_default_captures_again_as_the_job_ages_and_the_latest_run_sorts_last(launch, logs):
    job = launch("auto")
    for _ in range(12):
        job.do("train 1000", "settle")
    stderr = job.finish()
    assert {run: (steps[0], len(steps)) for run, steps in sorted(logs.steps().items())} == {
        "exp": (0, 1001),
        "exp_step10000": (10000, 1000),
    }
    assert "stepprof: captured 1000 steps (10000 to 10999)" in stderr
