#!/usr/bin/env python3
"""Shows how the SDK's cost and each command's grow when a profile grows tenfold in one way.

A cell is the user time, all CPU time and the peak memory at the larger size, each as a multiple of that at the smaller.
Up to 10 is no faster than the input. Each is a whole process, so a cost that is mostly start-up gives about 1. User
time is given apart because a virtual machine's kernel may take many times as long for memory that it has not used yet.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from processes import Cost, best, measure, recorder, require_whole

# The larger size. The smaller is a tenth of it, rounded.
SHAPES = {"events": 10_000_000, "threads": 256, "ranks": 1024, "steps": 100_000, "names": 100_000, "depth": 5000}
EVENTS_OF_A_RANK = 6000
LEAST_USER_S = 0.01
SDK = "the SDK, recording"
COMMANDS = {
    "`summary`": "summary LOGS",
    "`summary --tree`": "summary LOGS --tree",
    "`summary --json`": "summary LOGS --json",
    "`doctor`": "doctor LOGS",
    "`repair`": "repair LOGS -o OUT",
    "`diff`": "diff LOGS LOGS",
    "`report`": "report LOGS -o OUT",
    "`export`, chrome": "export LOGS --format chrome -o OUT",
    "`export`, folded": "export LOGS --format folded -o OUT",
    "`watch`, one refresh": "watch LOGS",
}


def record_anew(programs: Path, shape: str, size: int, logdir: Path) -> Cost:
    """Ranks start together, as a launcher starts them. Their times add up, and the memory is that of the largest."""
    shutil.rmtree(logdir, ignore_errors=True)
    if shape == "ranks":
        processes = [recorder(programs, "events", EVENTS_OF_A_RANK, logdir, rank, size) for rank in range(size)]
    else:
        processes = [recorder(programs, shape, size, logdir)]
    costs = [process.cost() for process in processes]
    require_whole(programs, logdir)
    wall_s, cpu_s, mebibytes, user_s = zip(*map(astuple, costs), strict=True)
    return Cost(sum(wall_s), sum(cpu_s), max(mebibytes), sum(user_s))


def run_command(programs: Path, name: str, logdir: Path) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        places = {"LOGS": logdir, "OUT": Path(scratch, "output")}
        return measure([programs / "stepprof", *(places.get(word, word) for word in COMMANDS[name].split())])


def costs_of(programs: Path, shape: str, rounds: int) -> Iterator[tuple[str, Cost, Cost]]:
    """The two sizes take turns, so that a slow spell of the machine meets both."""
    with tempfile.TemporaryDirectory() as scratch:
        logdirs = {size: Path(scratch, str(size)) for size in (round(SHAPES[shape] / 10), SHAPES[shape])}
        for name in (SDK, *COMMANDS):
            costs: dict[int, list[Cost]] = {size: [] for size in logdirs}
            for size, logdir in rounds * list(logdirs.items()):
                costs[size].append(
                    record_anew(programs, shape, size, logdir) if name == SDK else run_command(programs, name, logdir)
                )
            small, large = map(best, costs.values())
            yield name, small, large


def cell(small: Cost, large: Cost, shows_costs: bool) -> str:
    # The kernel splits a process's time by its ticks, so a very short one may have none of either part.
    user = f"{large.user_s / small.user_s:.1f}" if small.user_s >= LEAST_USER_S else "-"
    multiples = f"{user} / {large.cpu_s / small.cpu_s:.1f} / {large.mebibytes / small.mebibytes:.1f}"
    return multiples + (f" ({large.cpu_s:.2f} s, {large.mebibytes:.0f} MiB)" if shows_costs else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the bin folder of a Release build with tools and benchmarks")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["events", "threads", "ranks"])
    parser.add_argument("--rounds", type=int, default=3, help="of each measurement, of which the best is kept")
    parser.add_argument("--costs", action="store_true", help="add the costs at the larger size")
    arguments = parser.parse_args()

    rows: dict[str, list[str]] = {}
    for shape in arguments.shapes:
        for name, small, large in costs_of(arguments.programs, shape, arguments.rounds):
            rows.setdefault(name, []).append(cell(small, large, arguments.costs))
    headings = [f"{SHAPES[shape]:,} {shape}" for shape in arguments.shapes]
    print(f"| User time / CPU time / peak memory, against a tenth of | {' | '.join(headings)} |")
    print("|---" * (1 + len(headings)) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
