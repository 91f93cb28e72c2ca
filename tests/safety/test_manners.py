import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.emulation import native_only
from harness.paths import BIN
from harness.profiles import Profile
from harness.programs import environment, profiles_in
from safety.checks import next_fact

STANDARD_SIGNALS = (1 << 31) - 1
UNBLOCKABLE = 1 << signal.SIGKILL - 1 | 1 << signal.SIGSTOP - 1


def fields(path: Path) -> dict[str, str]:
    return {name: value.strip() for name, _, value in (line.partition(":") for line in path.read_text().splitlines())}


def signals(status: dict[str, str], *names: str) -> list[int]:
    return [int(status[name], 16) & STANDARD_SIGNALS for name in names]


@native_only
def test_nothing_happens_before_the_first_step(run):
    process = run.start("hazards", "pinned_trainer")
    next_fact(process)
    assert fields(Path(f"/proc/{process.pid}/status"))["Threads"] == "1"
    assert list(run.folder.iterdir()) == []


@native_only
def test_our_threads_take_no_signal_or_pinning_and_have_no_descriptor_among_the_programs(run):
    process = run.start("hazards", "pinned_trainer")
    folder = Path(f"/proc/{process.pid}")
    next_fact(process)
    before = fields(folder / "status")
    descriptors_before = set((folder / "fd").iterdir())
    (run.folder / "go").touch()
    next_fact(process)

    during = fields(folder / "status")
    assert signals(during, "SigBlk", "SigIgn", "SigCgt") == signals(before, "SigBlk", "SigIgn", "SigCgt")
    assert len(os.sched_getaffinity(process.pid)) == 1
    ours = [task for task in (folder / "task").iterdir() if task.name != str(process.pid)]
    assert sorted(fields(task / "status")["Name"] for task in ours) == [
        "stepprof-drain",
        "stepprof-relay",
        "stepprof-save",
        "stepprof-stacks",
    ]
    for task in ours:
        assert signals(fields(task / "status"), "SigBlk") == [STANDARD_SIGNALS & ~UNBLOCKABLE]
        assert os.sched_getaffinity(int(task.name)) >= os.sched_getaffinity(0)

    assert set((folder / "fd").iterdir()) == descriptors_before


def test_a_signal_that_the_program_blocks_waits_for_the_program(run):
    assert run("hazards", "signal_blocked_after_start").facts == [{"signal": signal.SIGTERM}]


@pytest.mark.parametrize("state", ["broken", "full"])
def test_a_stderr_that_nobody_reads_neither_kills_the_job_nor_holds_up_exit(run, state):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    with open(reading, "rb") as reader, open(writing, "wb", buffering=0) as writer:
        while writer.write(b"x"):
            pass
        os.set_blocking(writing, True)
        if state == "broken":
            reader.close()
        command = [BIN / "hazards", "dies_of_sigpipe"]
        subprocess.run(command, cwd=run.folder, env=environment(), stderr=writer, check=True, timeout=60)
    [path] = profiles_in(run.logdir)
    assert Profile(path).step_numbers == [0, 1, 2]


def test_a_cancelled_thread_ends_where_it_would_have(run):
    outcome = run("hazards", "first_step_on_a_cancelled_thread")
    assert outcome.facts == [{"stage": 1}]
    assert Profile(outcome.profile).step_numbers == [0, 1, 2]


def test_prints_to_a_closed_stdout_stay_out_of_the_profile(run):
    assert Profile(run("hazards", "prints_to_closed_stdout").profile).step_numbers == [0, 1, 2]


def test_markers_leave_errno_alone(run):
    assert run("hazards", "errno_is_kept").facts == [{"kept": 1}]


@pytest.mark.parametrize("steps", ["all", "10:20/1000", "last:50,slow:3x", "off"])
def test_recording_does_not_allocate_lock_or_wait(run, steps):
    outcome = run("hot_path", "every_marker", STEPPROF_STEPS=steps, STEPPROF_MAX_MB=16, STEPPROF_GPU="off")
    control, recording = outcome.facts
    assert min(control.values()) > 0
    assert recording == {"allocations": 0, "locks": 0, "waits": 0}
    assert bool(outcome.profiles) == (steps != "off")


def test_looking_for_cuda_takes_a_lock_at_four_steps_at_most(run):
    _, recording = run("hot_path", "every_marker", STEPPROF_STEPS="10:20/1000").facts
    assert recording.pop("locks") <= 4
    assert recording == {"allocations": 0, "waits": 0}
