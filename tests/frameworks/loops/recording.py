"""Runs one loop under its framework's profiler, and saves the loop's own clock beside the profile."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

LOGS = "logs"
step_ms: list[float] = []


def timed(items: Iterable) -> Iterator:
    """Times each turn of a loop, with the fetching of its item."""
    began = time.perf_counter()
    for item in items:
        yield item
        ended = time.perf_counter()
        step_ms.append((ended - began) * 1e3)
        began = ended


def main(loops: dict) -> None:
    """Runs the loop that the command line names, in the current folder."""
    loops[sys.argv[1]]()
    Path("clock.json").write_text(json.dumps(step_ms))
