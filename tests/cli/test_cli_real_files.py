"""Profiles that TensorFlow, JAX and PyTorch wrote. They have their own licences, so are not in the repository."""

import gzip
import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from cli.command import events_in, shown_by
from cli.spaces import in_run
from harness.paths import ROOT

FOLDER = Path(os.environ.get("STEPPROF_TEST_XPLANES", ROOT.parent / "shared" / "xplanes"))

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent; STEPPROF_TEST_XPLANES names another")


@dataclass
class Truth:
    steps: int
    median_ms: float | None = None  # By the loop's own clock, or by XProf.
    codes: list[str] = field(default_factory=lambda: ["no-step-marker"])


TRUTHS = {
    "tf-v100-multiworker": Truth(1, 21.3, []),
    "tf-2020-cpu-one-step": Truth(1, 781.1, []),
    "tf-windows-no-cupti": Truth(1, 1447.1, ["cupti-not-loaded", "empty-gpu-plane"]),
    "jax-mi300x-8gpu-no-steps": Truth(5),
    "jax-mi300x-copies-no-kernels": Truth(10),
    "jax-mi300x-gemm": Truth(12),
    "keras3-no-steps": Truth(35, 17.5),
    "jax-cpu-no-steps": Truth(24, 5.3),
}


@pytest.mark.parametrize("name", TRUTHS)
def test_findings_steps_and_repair(stepprof, viewers, tmp_path, name):
    truth, bare, file = TRUTHS[name], FOLDER / f"{name}.xplane.pb", in_run(tmp_path / "logs")
    file.parent.mkdir(parents=True)
    shutil.copy(bare, file)
    assert stepprof.codes("logs") == truth.codes
    assert stepprof.codes(bare) == [*truth.codes, "wrong-folder"]

    summary = stepprof.summary("logs")
    assert summary["steps"] == truth.steps
    assert truth.median_ms is None or summary["step_ms"]["median"] == pytest.approx(truth.median_ms, rel=0.02)

    repaired = stepprof.repaired("logs")
    assert not events_in(file) - events_in(repaired)
    assert stepprof.codes("repaired") == [code for code in truth.codes if code == "cupti-not-loaded"]
    assert stepprof.summary(repaired)["breakdown_ms"] == summary["breakdown_ms"]
    ours = {row["step"]: row for row in stepprof.table(repaired, "steps")}
    for viewer in viewers:
        overview = viewer.overview(repaired)
        assert len(overview.steps) == shown_by(viewer, truth.steps)
        assert "No step marker" not in overview.banners
        for row in overview.steps:
            shown = sum(ms for column, ms in row.items() if column.endswith("TimeMs") and column != "stepTimeMs")
            assert float(ours[row["stepnum"].split()[-1]]["step_ms"]) == pytest.approx(shown, rel=1e-3)


# The steps, and then the means of the step and of the GPU's busy time, as computed from the JSON alone.
PYTORCH_TRUTHS = {
    "v100-resnet50-input-bound": (6, 177.59, 100.59),
    "a100-ddp-nccl": (6, 77.50, 64.76),
    "a100-128-ranks/rank-0": (2, 615.12, 273.83),
    "a100-128-ranks/rank-1": (2, 619.27, 290.02),
    "a100-graphs-triton": (4, 215.21, 75.33),
    "b200-nvjet-fp8-all-reduce": (1, 84.49, 11.60),
    "h100-bert-launch-bound": (1, 4.43, 0.31),
    "h100-timesformer-bf16": (1, 382.54, 158.43),
}


def beside_xplanes(name: str) -> Path:
    if not (FOLDER.parent / name).exists():
        pytest.skip(f"{name} is absent")
    return FOLDER.parent / name


@pytest.mark.parametrize("name", PYTORCH_TRUTHS)
def test_pytorchs_traces(stepprof, name):
    summary = stepprof.summary(beside_xplanes(f"gpu-traces/{name}.json.gz"))
    figures = summary["steps"], summary["step_ms"]["mean"], summary["gpu"]["devices"][0]["busy_ms"]
    assert figures == pytest.approx(PYTORCH_TRUTHS[name], rel=0.01)


@pytest.mark.parametrize(
    "name",
    [
        "01-input-before-marker",
        "02-late-rank",
        "03-fit-with-validation",
        "04-lstm",
        "05-asynchronous/before",
        "08-slow-loader",
        "14-accumulation",
    ],
)
def test_steps_match_the_loops_own_clock(stepprof, name):
    logdir = beside_xplanes(f"cases/profiles/{name}")
    clock, summary = json.loads(max(logdir.glob("clock*.json")).read_text())["step"], stepprof.summary(logdir)
    assert (summary["steps"], summary["step_ms"]["mean"]) == pytest.approx((clock["count"], clock["mean_ms"]), rel=0.01)


@pytest.mark.parametrize(
    ("file", "steps", "figure", "ms"),
    [
        ("first-fit.xplane.pb.gz", 24, "median", 9.83),
        ("first-fit.xplane.pb.gz", 24, "first", 385),
        ("validation.json.gz", 24, "slowest", 25.0),
        ("two-optimizers.json.gz", 12, "mean", 24.6),
        ("own-update.json.gz", 15, "mean", 11.1),
    ],
)
def test_loops_without_markers_match_their_own_clocks(stepprof, file, steps, figure, ms):
    summary = stepprof.summary(beside_xplanes(f"cases/reports/{file}"))
    assert (summary["steps"], summary["step_ms"][figure]) == (steps, pytest.approx(ms, rel=0.01))


@pytest.mark.parametrize("name", ["v100-resnet50-input-bound", "a100-ddp-nccl", "a100-graphs-triton"])
def test_a_gpus_steps_are_found_again_without_their_markers(stepprof, tmp_path, name):
    trace = json.loads(gzip.decompress(beside_xplanes(f"gpu-traces/{name}.json.gz").read_bytes()))
    trace["traceEvents"] = [event for event in trace["traceEvents"] if "ProfilerStep" not in event.get("name", "")]
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    summary = stepprof.summary("trace.json")
    assert (summary["steps"], summary["step_ms"]["mean"]) == pytest.approx(PYTORCH_TRUTHS[name][:2], rel=0.01)


@pytest.mark.parametrize(
    ("name", "classes"),
    [("tf-v100-multiworker", ["device_compute"]), ("tf-2020-cpu-one-step", ["input", "host_compute"])],
)
def test_summary_agrees_where_xprof_shows_steps(stepprof, xprof, name, classes):
    file = FOLDER / f"{name}.xplane.pb"
    summary, (step,) = stepprof.summary(file), xprof.overview(file).steps
    assert summary["step_ms"]["mean"] == pytest.approx(step["stepTimeMs"], rel=1e-6)
    columns = {"device_compute": "deviceComputeTimeMs", "input": "infeedTimeMs", "host_compute": "hostComputeTimeMs"}
    for key in classes:
        assert summary["breakdown_ms"][key] == pytest.approx(step[columns[key]], rel=0.005)
