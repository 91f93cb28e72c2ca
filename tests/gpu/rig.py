"""Runs a scenario on the stand-in GPU, and compares what the real XProf shows with the script."""

import json
from functools import cached_property
from pathlib import Path

from gpu.script import Script, TrueStep
from harness.paths import BIN
from harness.profiles import Profile
from harness.programs import Outcome, Runner

STANDINS = BIN / "standin"
DRIVER = STANDINS / "driver"
NVTX_TOOL = STANDINS / "nvtx" / "libtool.so.1"
TOOLKIT = json.loads((STANDINS / "toolkit.json").read_text()) if (STANDINS / "toolkit.json").exists() else None

HAS_DRIVER = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"))

# The columns of XProf's step-time graph.
COLUMNS = {
    "device_compute": "deviceComputeTimeMs",
    "collectives": "deviceCollectivesTimeMs",
    "input": "infeedTimeMs",
    "device_to_device": "deviceToDeviceTimeMs",
    "output": "outfeedTimeMs",
    "other": "otherTimeMs",
}


def cupti(release: str = "13"):
    return (STANDINS / f"cupti-{release}" / f"libcupti.so.{release}").resolve()


STANDIN_SETTINGS = {"LD_LIBRARY_PATH": DRIVER, "STEPPROF_CUPTI": cupti(), "STANDIN_DRIVER_VERSION": 13000}


class Played:
    def __init__(self, outcome: Outcome):
        self.outcome = outcome
        self.stderr = outcome.stderr
        self.script = Script(outcome.logdir.parent)

    @property
    def file(self):
        return self.outcome.profile

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.file)

    @property
    def work(self) -> list:
        """Every kernel, copy and memset in the profile, in order of time."""
        events = [event for gpu in self.profile.gpus for event in gpu.events if event.line.startswith("Stream")]
        return sorted(events, key=lambda event: event.begin_ms)

    def count(self, name: str) -> int:
        return self.profile.host.stats[f"stepprof_gpu_{name}"]

    def summary_line(self, label: str) -> str:
        return next(line for line in self.stderr.splitlines() if line.startswith(f"  {label} "))


class Rig:
    """Keyword arguments are environment variables; None removes one of the defaults. `under` is a wrapper command."""

    def __init__(self, run: Runner):
        self.run = run

    def start(self, *arguments, under=(), **variables):
        chosen = {name: value for name, value in (STANDIN_SETTINGS | variables).items() if value is not None}
        return self.run.start(*under, BIN / "gpu_loops", *arguments, **chosen)

    def __call__(self, *arguments, code: int = 0, **variables) -> Played:
        return Played(self.run.finish(self.start(*arguments, **variables), code))


def gpu_step_numbers(profile: Profile) -> list[int]:
    return [step.stats["step_num"] for step in profile.gpus[0].line("Steps")] if profile.gpus else []


def scope_of(work) -> str:
    """The scope that launched it, else its own name."""
    return work.stats["tf_op"].rsplit(":", 1)[0]


def step_ms(row: dict) -> float:
    return sum(ms for column, ms in row.items() if column.endswith("TimeMs") and column != "stepTimeMs")


def assert_rows(overview, truth: dict[int, TrueStep], numbers: list[int], viewer) -> None:
    assert overview.step_numbers == (numbers[1:-1] if viewer.version == "2.24" and len(numbers) > 5 else numbers)
    for number, row in zip(overview.step_numbers, overview.steps, strict=True):
        true = truth[number]
        shown = {name: row[COLUMNS[name]] for name in true.classes}
        shown["step"] = step_ms(row)
        for name, ms in (true.classes | {"step": true.ms}).items():
            # 10 us allow for launch latency, which the repair of a wrong clock cannot know.
            assert abs(shown[name] - ms) <= 0.02 * ms + 0.01 + true.slack_ms, (
                viewer.version,
                number,
                name,
                shown,
                true,
            )


def assert_gpu_page(played: Played, viewers, numbers, file=None) -> None:
    """The page is a GPU's, with just these steps, each within 2% of the script in its time and in every class."""
    file = file or played.file
    assert gpu_step_numbers(Profile(file)) == list(numbers), played.stderr
    for viewer in viewers:
        overview = viewer.overview(file)
        assert "GPU" in overview.device
        assert_rows(overview, played.script.gpu_steps, list(numbers), viewer)


def assert_host_page(played: Played, viewer, numbers) -> None:
    """There is no GPU plane, and the host's steps and input are within 2% of the script."""
    assert not played.profile.gpus
    assert_rows(viewer.overview(played.file), played.script.host_steps, list(numbers), viewer)


def assert_reported(played: Played, viewer, *phrases: str) -> None:
    """One line on stderr, and one banner on the page, hold all the phrases."""
    for text in (played.stderr, viewer.overview(played.file).banners):
        assert sum(all(phrase in line for phrase in phrases) for line in text.splitlines()) == 1, (phrases, text)
