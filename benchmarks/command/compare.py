#!/usr/bin/env python3
"""Compares `stepprof summary` with XProf's overview of the same file, and with itself on ten times the events.

Each is a whole process, so start-up counts; XProf's is also measured alone and subtracted, which favours XProf.
The contenders take turns, and the best of the rounds is kept, because other work on the machine only ever adds time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

XPROF_START = "import sys; from xprof.convert import raw_to_tool_data as convert"
XPROF_OVERVIEW = (
    XPROF_START + "; assert convert.xspace_to_tool_data([sys.argv[1]], 'overview_page', {'use_saved_result': False})[0]"
)


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    mebibytes: float


def measure(command: list[str | Path]) -> Cost:
    begin = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"This failed; run it to see why: {command}")
    return Cost(time.perf_counter() - begin, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best(costs: list[Cost]) -> Cost:
    return Cost(min(c.wall_s for c in costs), min(c.cpu_s for c in costs), min(c.mebibytes for c in costs))


def record(programs: Path, events: int, logdir: Path) -> Path:
    settings = {"LOGDIR": logdir, "STEPS": "all", "MAX_EVENTS": 2 * events, "MAX_MB": 4096, "SUMMARY": "off"}
    variables = os.environ | {f"STEPPROF_{name}": str(value) for name, value in settings.items()}
    subprocess.run([programs / "command_events", str(events)], env=variables, check=True, capture_output=True)
    (file,) = logdir.glob("plugins/profile/*/*.xplane.pb")
    (run,) = json.loads(subprocess.check_output([programs / "stepprof", "summary", file, "--json"]))["runs"]
    if run["dropped_events"] or run["steps"] != events // 1000:
        sys.exit("The recording lost events, so the comparison would be unfair. Try again on a quieter machine.")
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the bin folder of a Release build with tools and benchmarks")
    parser.add_argument("--xprof-python", default=sys.executable, help="a Python that has xprof (default: this one)")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        small = record(arguments.programs, arguments.events, Path(scratch, "small"))
        large = record(arguments.programs, 10 * arguments.events, Path(scratch, "large"))
        print(f"{arguments.events:,} events in {small.stat().st_size / 2**20:.1f} MiB; best of {arguments.rounds}")
        commands: dict[str, list[str | Path]] = {
            "stepprof summary": [arguments.programs / "stepprof", "summary", small],
            "stepprof summary, 10x the events": [arguments.programs / "stepprof", "summary", large],
            "XProf overview": [arguments.xprof_python, "-c", XPROF_OVERVIEW, small],
            "XProf start-up alone": [arguments.xprof_python, "-c", XPROF_START],
        }
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(arguments.rounds)]

    costs = {name: best([measured[name] for measured in rounds]) for name in commands}
    print(f"{'':36}{'wall s':>9}{'CPU s':>9}{'peak MiB':>10}")
    for name, cost in costs.items():
        print(f"{name:36}{cost.wall_s:9.2f}{cost.cpu_s:9.2f}{cost.mebibytes:10.0f}")
    ours, tenfold, xprof, start = costs.values()
    net = Cost(xprof.wall_s - start.wall_s, xprof.cpu_s - start.cpu_s, xprof.mebibytes - start.mebibytes)
    for name, cost in (("XProf without start-up / stepprof", net), ("10x the events / stepprof", tenfold)):
        wall, cpu, memory = cost.wall_s / ours.wall_s, cost.cpu_s / ours.cpu_s, cost.mebibytes / ours.mebibytes
        print(f"{name:36}{wall:8.1f}x{cpu:8.1f}x{memory:9.1f}x")


if __name__ == "__main__":
    main()
