"""What really happened on the scripted GPU, and the figures that follow from the documented definition of a step."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

# Where work overlaps, the first of these wins.
PRECEDENCE = ("device_compute", "collectives", "input", "device_to_device", "output", "other")
TRANSFERS = {"to_device": "input", "to_host": "output", "on_device": "device_to_device", "to_peer": "device_to_device"}


@dataclass
class TrueStep:
    ms: float
    classes: dict[str, float]  # By the names in PRECEDENCE.
    slack_ms: float  # How far stepprof's clock readings may lie from the scenario's. Microseconds, unless preempted.


def covers(span, time: float) -> bool:
    return span.begin <= time <= span.end


class Script:
    def __init__(self, folder: Path):
        self._notes = defaultdict(list)
        path = folder / "script.jsonl"
        # What follows the last newline is empty, or a line that a kill cut short.
        for line in path.read_text(errors="replace").split("\n")[:-1] if path.exists() else []:
            note = json.loads(line)
            self._notes[note.pop("topic")].append(SimpleNamespace(**note))

    def __getitem__(self, topic: str) -> list[SimpleNamespace]:
        return self._notes[topic]

    def cupti_calls(self, function: str) -> list[int]:
        """The argument of each call."""
        return [int(call.argument) for call in self["cupti"] if call.function == function]

    def loaded(self, name: str) -> list[Path]:
        return [Path(library.path).resolve() for library in self["library"] if name in Path(library.path).name]

    def launched_in(self, step) -> list[SimpleNamespace]:
        return [work for work in self["work"] if covers(step, work.launched)]

    @cached_property
    def host_steps(self) -> dict[int, TrueStep]:
        steps = {}
        for step in self["step"]:
            waited = sum(span.end - span.begin for span in self["input"] if covers(step, span.begin))
            steps[int(step.n)] = TrueStep(step.end - step.begin, {"input": waited}, self._slack(step.begin, step.end))
        return steps

    @cached_property
    def gpu_steps(self) -> dict[int, TrueStep]:
        steps = {}
        end = 0.0
        for step in self["step"]:
            begin = max(step.begin, end)
            later = [work.begin for work in self["work"] if work.launched > step.end and self._is_on_main(work)]
            ends = [work.end if self._is_on_main(work) else min([work.end, *later]) for work in self.launched_in(step)]
            end = max(begin, step.end, *ends)
            steps[int(step.n)] = TrueStep(end - begin, self._classes(begin, end), self._slack(begin, end))
        return steps

    @cached_property
    def _main_streams(self) -> dict[int, int]:
        compute = defaultdict(float)
        for work in self["work"]:
            is_compute = work.operation == "kernel" and "nccl" not in work.name
            compute[work.device, work.stream] += work.end - work.begin if is_compute else 0
        return dict(sorted(compute, key=compute.get))

    def _is_on_main(self, work) -> bool:
        return self._main_streams[work.device] == work.stream

    def _class_of(self, work) -> str:
        if any(covers(span, work.launched) for span in self["aside"]):
            return "other"
        if any(covers(span, work.launched) for span in self["input"]):
            return "input"
        return "collectives" if "nccl" in work.name else TRANSFERS.get(work.operation, "device_compute")

    def _classes(self, begin: float, end: float) -> dict[str, float]:
        work = [(item, self._class_of(item)) for item in self["work"] if item.begin < end and item.end > begin]
        waits = [span for span in self["input"] if span.begin < end and span.end > begin]
        edges = {edge for span in [*(item for item, _ in work), *waits] for edge in (span.begin, span.end)}
        classes = dict.fromkeys(PRECEDENCE, 0.0)
        for left, right in pairwise([begin, *sorted(edge for edge in edges if begin < edge < end), end]):
            middle = (left + right) / 2
            idle = "input" if any(covers(span, middle) for span in waits) else "other"
            running = [name for item, name in work if covers(item, middle)]
            classes[min(running, key=PRECEDENCE.index, default=idle)] += right - left
        return classes

    def _slack(self, begin: float, end: float) -> float:
        marks = self["step"] + self["input"]
        gaps = [gap for mark in marks for gap in ((mark.before, mark.begin), (mark.end, mark.after))]
        return sum(right - left for left, right in gaps if left <= end and right >= begin)
