"""Log folders that release 0.1.0 wrote, in format 2, open whole in every command. Never write them again.

Each job ran 12 steps. `host` has scopes, values, stack samples and a memory pool, `gpu` ran on the stand-in GPU, and
`ranks` has two ranks. `live` was killed and has only an unfinished summary. `summaries/` holds what that release's
`stepprof summary --json` printed for each.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness.profiles import Profile
from harness.programs import profiles_in

SAMPLES = Path(__file__).with_name("version-2")
SENTENCES = {"message", "verdict_evidence", "note", "notes"}
each_folder = pytest.mark.parametrize("name", ["host", "gpu", "ranks"])


def assert_keeps(now, released, where: str = "") -> None:
    """Keys may have been added since, and sentences reworded."""
    if isinstance(released, dict):
        for key in released.keys() - SENTENCES:
            assert_keeps(now[key], released[key], f"{where}/{key}")
    elif isinstance(released, list):
        assert len(now) == len(released), where
        for index, pair in enumerate(zip(now, released, strict=True)):
            assert_keeps(*pair, f"{where}/{index}")
    else:
        assert now == pytest.approx(released), where


@each_folder
def test_the_summary_keeps_every_figure(stepprof, name):
    released = json.loads((SAMPLES / "summaries" / f"{name}.json").read_text())
    assert_keeps(stepprof.runs(SAMPLES / name), released["runs"])
    assert len(stepprof.table(SAMPLES / name, "steps")) == 12 * len(profiles_in(SAMPLES / name))


@each_folder
def test_doctor_finds_no_fault_and_repair_keeps_the_steps(stepprof, tmp_path, name):
    assert stepprof.codes(SAMPLES / name) == []
    stepprof("repair", SAMPLES / name, "-o", "repaired")
    before, after = stepprof.summary(SAMPLES / name), stepprof.summary(tmp_path / "repaired")
    for key in ("steps", "hosts", "step_ms", "breakdown_ms", "scopes", "functions", "memory", "gpu"):
        assert_keeps(after[key], before[key], key)


@pytest.mark.parametrize(
    ("name", "words"),
    [("host", ["Loader::next", "activations"]), ("gpu", ["sm90_xmma_gemm"]), ("ranks", ["all-reduce"])],
)
def test_the_report_and_the_exports_hold_what_was_recorded(stepprof, tmp_path, name, words):
    stepprof("report", SAMPLES / name, "-o", "page.html")
    assert all(word in (tmp_path / "page.html").read_text() for word in words)
    stepprof("export", SAMPLES / name, "--format", "folded", "-o", "out.folded")
    assert words[0] in (tmp_path / "out.folded").read_text()
    stepprof("export", SAMPLES / name, "--format", "chrome", "-o", "out.json")
    exported = [event["name"] for event in json.loads((tmp_path / "out.json").read_text())["traceEvents"]]
    recorded = sum(len(Profile(file).host.named("forward")) for file in profiles_in(SAMPLES / name))
    assert exported.count("forward") == recorded >= 12


@each_folder
def test_diff_and_watch_read_the_jobs_summary(stepprof, tmp_path, name):
    shutil.copytree(SAMPLES / name, tmp_path / "copy")
    result = json.loads(stepprof("diff", SAMPLES / name, "copy", "--fail-above", "5%", "--json").stdout)
    assert (result["verdict"], result["whole_job"]) == ("pass", True)
    ranks = [json.loads(file.read_text())["runs"][0] for file in (SAMPLES / name).glob("*.summary.json")]
    assert result["a"][0]["step_ms"] in [pytest.approx(rank["step_ms"]) for rank in ranks]
    assert f"job {name}: ended after 12 steps" in stepprof("watch", SAMPLES / name).stdout


def test_an_unfinished_summary_is_known_as_such(stepprof, tmp_path):
    logs = shutil.copytree(SAMPLES / "live", tmp_path / "live")
    os.utime(logs / "live.summary.json", (0, 0))
    said = stepprof("watch", logs, code=1).stdout
    assert "died after at least 12 steps in 385 ms" in said and "input 6.07 ms" in said
    assert "is unfinished" in stepprof("diff", SAMPLES / "host", logs, code=2).stderr
