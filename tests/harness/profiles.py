"""A profile as the real protobuf parses it."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

from harness.paths import BUILD

OWN_LINES = ("Steps", "Memory", "Step breakdown")
SAMPLED = " stacks (sampled)"


@cache
def xspace_class():
    files = descriptor_pb2.FileDescriptorSet.FromString((BUILD / "proto" / "xplane.descriptors").read_bytes())
    return message_factory.GetMessages(files.file)["tensorflow.profiler.XSpace"]


@dataclass
class Event:
    name: str  # As the viewer shows it.
    line: str
    begin_ms: float
    ms: float
    stats: dict  # With those of its metadata.


class Plane:
    def __init__(self, message):
        self.message = message
        self.name = message.name
        self.stats = self._stats(message.stats)

    def _stats(self, stats) -> dict:
        names = self.message.stat_metadata
        return {
            names[stat.metadata_id].name: names[stat.ref_value].name
            if stat.HasField("ref_value")
            else getattr(stat, stat.WhichOneof("value"))
            for stat in stats
        }

    @cached_property
    def events(self) -> list[Event]:
        kinds = {
            number: (metadata.display_name or metadata.name, self._stats(metadata.stats))
            for number, metadata in self.message.event_metadata.items()
        }
        return [
            Event(
                kinds[event.metadata_id][0],
                line.name,
                line.timestamp_ns / 1e6 + event.offset_ps / 1e9,
                round(event.duration_ps, -3) / 1e9,  # The writer moves some edges by picoseconds.
                kinds[event.metadata_id][1] | self._stats(event.stats),
            )
            for line in self.message.lines
            for event in line.events
        ]

    def line(self, name: str) -> list[Event]:
        return [event for event in self.events if event.line == name]

    @property
    def scope_lines(self) -> list:
        """The messages of the lines that hold what the program itself recorded."""
        return [line for line in self.message.lines if line.name not in OWN_LINES and not line.name.endswith(SAMPLED)]

    @property
    def recorded(self) -> list[Event]:
        """Events other than the steps, their tiles and what was sampled."""
        lines = {line.name for line in self.scope_lines}
        return [event for event in self.events if event.line in lines]

    def named(self, name: str) -> list[Event]:
        return [event for event in self.recorded if event.name == name]


class Profile:
    def __init__(self, path: Path):
        self.message = xspace_class().FromString(path.read_bytes())
        self.planes = [Plane(plane) for plane in self.message.planes]
        self.host = next(plane for plane in self.planes if plane.name == "/host:CPU")
        self.gpus = [plane for plane in self.planes if plane.name.startswith("/device:GPU:")]
        self.banners = "\n".join(self.message.warnings)

    @property
    def steps(self) -> list[Event]:
        return self.host.line("Steps")

    @property
    def step_numbers(self) -> list[int]:
        return [step.stats["step_num"] for step in self.steps]
