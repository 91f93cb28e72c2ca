"""`export`, against the rules by which Perfetto and flame-graph tools read their formats."""

import json
from collections import defaultdict

import pytest

from cli.command import VERSION_1, snapshot
from cli.spaces import Space, add_gpu_work, healthy, in_run, marked


def chrome(stepprof, path) -> tuple[list[dict], dict[tuple[str, str], list[dict]]]:
    """All events, and the spans by the names of their process and thread."""
    stepprof("export", path, "--format", "chrome", "-o", "out.json")
    events = json.loads((stepprof.folder / "out.json").read_text())["traceEvents"]
    names = {event.get("tid", event["pid"]): event["args"]["name"] for event in events if event["ph"] == "M"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["pid"]], names[event["tid"]]].append(event)
    return events, tracks


def folded(stepprof, path) -> dict[str, float]:
    stepprof("export", path, "--format", "folded", "-o", "out.folded")
    lines = (stepprof.folder / "out.folded").read_text().splitlines()
    return {stack: int(nanos) / 1e6 for stack, nanos in (line.rsplit(" ", 1) for line in lines)}


def test_a_timeline_has_each_hosts_steps_threads_streams_and_arrows(stepprof, tmp_path):
    for host in ("a", "b"):
        add_gpu_work(healthy(host=host), 8).save(in_run(tmp_path / "logs", host=host))
    events, tracks = chrome(stepprof, "logs")
    assert [(step["name"], step["dur"]) for step in tracks["b", "Steps"]] == [(f"step {n}", 10000) for n in range(8)]
    assert {event["name"] for event in tracks["b", "python"]} >= {"IteratorGetNext", "forward"}
    kernels = tracks["b GPU 0", "Stream 7"]
    assert [(kernel["name"], kernel["dur"]) for kernel in kernels] == [("gemm", 4000)] * 8

    span_at = {(event["tid"], event["ts"]): event["name"] for event in events if event["ph"] == "X"}
    arrows = defaultdict(list)
    for event in events:
        if event["ph"] in "sf":
            arrows[event["id"]].append(span_at[event["tid"], event["ts"]])
    assert list(arrows.values()) == [["cudaLaunchKernel", "gemm"]] * 16


def test_counts_and_values_come_back_as_the_program_gave_them(stepprof, run):
    events, tracks = chrome(stepprof, run("cli_loops", "every_mark").profile)
    points = defaultdict(list)
    for event in events:
        if event["ph"] == "C":
            points[event["name"]].append(event)
    assert [point["args"]["value"] for point in points["tokens"]] == [512] * 12
    assert [point["args"]["value"] for point in points["loss"]] == pytest.approx([1 / n for n in range(100, 112)])
    (steps,) = (spans for (_, thread), spans in tracks.items() if thread == "Steps")
    for point, step in zip(points["loss"], steps, strict=True):
        assert step["ts"] <= point["ts"] <= step["ts"] + step["dur"]


def test_spans_that_overlap_without_nesting_get_rows_of_their_own(stepprof, tmp_path):
    space = healthy()
    thread = space.thread("async")
    for name, begin in (('"first"', 2), ("second", 4), ("third", 6)):
        thread.add(name, begin, 3)
    spans = chrome(stepprof, space.save(tmp_path / "node.xplane.pb"))[1]["node", "async"]
    assert [span["name"] for span in spans] == ['"first"', "second", "third"]
    assert spans[0]["tid"] == spans[2]["tid"] != spans[1]["tid"]


def test_no_time_is_negative_because_perfetto_would_drop_it(stepprof, tmp_path):
    spans = [("ProfilerStep#1", 5000, 1000), ("ProfilerStep#2", 6000, 1000), ("earlier", 4000, 500)]
    events = [
        {"ph": "X", "cat": "user_annotation", "name": name, "pid": 1, "tid": 1, "ts": begin, "dur": length}
        for name, begin, length in spans
    ]
    (tmp_path / "node.pt.trace.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    begins = {event["name"]: event["ts"] for event in chrome(stepprof, "node.pt.trace.json")[0] if "ts" in event}
    assert (min(begins.values()), begins["earlier"], begins["step 2"]) == (0, 0, 2000)


def test_folded_stacks_sum_to_the_mean_step(stepprof, tmp_path):
    file = marked([{"a;b\nc": 4, "forward": 2 * n} for n in range(1, 6)]).save(tmp_path / "node.xplane.pb")
    assert folded(stepprof, file) == {"step;a:b c": 4, "step;forward": 6}
    stacks = folded(stepprof, VERSION_1 / "host.xplane.pb")
    in_step = sum(time for stack, time in stacks.items() if stack.startswith("step"))
    assert in_step == pytest.approx(stepprof.summary(VERSION_1 / "host.xplane.pb")["step_ms"]["mean"], rel=1e-3)
    assert folded(stepprof, add_gpu_work(healthy(), 8).save(file))["GPU;gemm"] == 4


def test_it_writes_nothing_over_or_from_a_bad_input(stepprof, tmp_path):
    healthy().save(tmp_path / "profile.bin")
    Space().save(tmp_path / "empty.xplane.pb")
    before = snapshot(tmp_path)
    for path, kind, output in (("profile.bin", "chrome", "./profile.bin"), ("empty.xplane.pb", "folded", "out")):
        stepprof("export", path, "--format", kind, "-o", output, code=2)
    assert "chrome,folded" in stepprof("export", "profile.bin", "--format", "svg", "-o", "out", code=2).stderr
    assert snapshot(tmp_path) == before
