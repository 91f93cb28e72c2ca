"""What the benchmarks' scripts share: measuring a whole process, and recording a profile."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import NoReturn

Command = Sequence[str | Path]

CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("STEPPROF_", "NVTX_"))}


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    mebibytes: float
    user_s: float = 0  # The part of the CPU time that is outside the kernel.


class Process(subprocess.Popen[bytes]):
    """Runs in silence, with no setting of stepprof's but `variables`."""

    def __init__(self, command: Command, folder: str | None = None, **variables: str) -> None:
        self._begin = time.perf_counter()
        quiet = subprocess.DEVNULL
        super().__init__(command, cwd=folder, env=CLEAN | variables, stdout=quiet, stderr=quiet)

    def cost(self) -> Cost:
        """Waits for its end. Linux counts the memory of this script, some 15 MiB, as the least that it has used."""
        _, status, usage = os.wait4(self.pid, 0)
        self.returncode = os.waitstatus_to_exitcode(status)
        if self.returncode != 0:
            self.fail()
        wall_s = time.perf_counter() - self._begin
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, usage.ru_utime)

    def fail(self) -> NoReturn:
        sys.exit(f"This failed; run it to see why: {self.args!r}")


def measure(command: Command, folder: str | None = None, **variables: str) -> Cost:
    return Process(command, folder, **variables).cost()


def best(costs: Sequence[Cost]) -> Cost:
    """Other work on the machine only ever adds time."""
    return Cost(*map(min, zip(*map(astuple, costs), strict=True)))


def recorder(programs: Path, shape: str, size: int, logdir: Path, rank: int = 0, ranks: int = 1) -> Process:
    """Starts events.cpp with caps that lose nothing."""
    settings = {"LOGDIR": logdir, "RUN": "run", "STEPS": "all", "MAX_EVENTS": 100_000_000, "MAX_MB": 4096}
    variables = {f"STEPPROF_{name}": str(value) for name, value in settings.items()}
    variables |= {"RANK": str(rank), "WORLD_SIZE": str(ranks)}
    return Process([programs / "command_events", shape, str(size)], **variables)


def require_whole(programs: Path, logdir: Path) -> None:
    if "\n  dropped " in subprocess.check_output([programs / "stepprof", "summary", logdir], text=True):
        sys.exit("The recording lost events, so its figures would mislead. Try again on a quieter machine.")


def profile_of(programs: Path, events: int, logdir: Path) -> Path:
    """The one file of a whole recording of that many events."""
    recorder(programs, "events", events, logdir).cost()
    require_whole(programs, logdir)
    (file,) = logdir.glob("plugins/profile/*/*.xplane.pb")
    return file
