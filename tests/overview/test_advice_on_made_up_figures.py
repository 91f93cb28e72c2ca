"""The loops of test_advice.py as made-up profiles, whose verdicts do not depend on how busy this machine is."""

import json

import pytest

from cli.spaces import Line, Space, _intern
from harness.emulation import native_only
from harness.paths import BIN

pytestmark = [native_only, pytest.mark.skipif(not (BIN / "stepprof").exists(), reason="the command is not built")]
STEPS = 61


class Loop:
    """A profile in format 2, as docs/format.md describes it. All steps are alike, and times are in milliseconds."""

    def __init__(self, running: float, blocked: float = 0, runnable: float = 0, *, others=0.0, cores=4, threads=1):
        """`others` is the number of cores that the process's other threads keep busy."""
        self._space = Space()
        self._plane = self._space.message.planes[1]
        self._ms = running + blocked + runnable
        facts = {"format_version": 2, "stacks_means": 1, "stacks_blocked": 1, "stacks_period_ns": 5e6}
        facts |= {"stacks_from_ns": 0, "stacks_until_ns": STEPS * self._ms * 1e6}
        facts |= {"load_span_ns": 1e9, "load_running_ns": 1e9 * (running / self._ms + others)}
        for name, value in (facts | {"load_cores": cores, "load_threads": threads}).items():
            self._add_stat(self._plane, f"stepprof_{name}", round(value))
        steps, tiles = self._line(1, "Steps"), self._line(2, "Step breakdown")
        self._line(10, "train (1)")
        off_cpu = {"blocked": blocked, "blocked_in_work": blocked, "runnable": runnable, "runnable_in_work": runnable}
        clocks = {f"{name}_ns": round(ms * 1e6) for name, ms in off_cpu.items()} | {"thread_clocks": 2}
        for n in range(STEPS):
            labels = {"group_id": n, "step_name": str(n), "step_num": n, "index": n, "_r": 1, "thread_line": 10}
            steps.add("train", n * self._ms, self._ms, **labels, **clocks)
            tiles.add("compute", n * self._ms, self._ms, group_id=n)
        self._running, self._blocked = running, blocked

    def _line(self, number: int, name: str) -> Line:
        return Line(self._plane, self._plane.lines.add(id=number, name=name))

    def _add_stat(self, owner, name: str, value) -> None:
        field = "str_value" if isinstance(value, str) else "int64_value"
        owner.stats.add(metadata_id=_intern(self._plane.stat_metadata, name), **{field: value})

    def _describe(self, event: str, **stats) -> None:
        for name, value in stats.items():
            self._add_stat(self._plane.event_metadata[_intern(self._plane.event_metadata, event)], name, value)

    def sampled(self, function: str = "main", call: str = "") -> "Loop":
        """Each step blocks in `call` under `function`, and then runs in `multiply`."""
        wrapper = "pthread_mutex_lock" if call == "futex" else f"__libc_{call}"
        samples = self._line(2**24, "train (1) stacks (sampled)")
        for begin in (n * self._ms for n in range(STEPS)):
            for name in (function, wrapper, "blocked") if self._blocked else ():
                samples.add(name, begin, self._blocked)
            for name in ("multiply", "running"):
                samples.add(name, begin + self._blocked, self._running)
        for name in (function, "multiply"):
            self._describe(name, kind="Function", module="train", own=1)
        self._describe(wrapper, kind="Function", module="libc.so.6", own=0)
        self._describe("blocked", kind="Blocked", call=call)
        self._describe("running", kind="Running")
        return self

    def judged(self, run) -> tuple[str, dict[str, float], str]:
        """The verdict, the size of each piece of advice, and its words."""
        file = self._space.save(run.folder / "node.xplane.pb")
        (summary,) = json.loads(run("stepprof", "summary", file, "--json").stdout)["runs"]
        advice = [finding for finding in summary["findings"] if finding["saves_ms"]]
        sizes = {finding["code"]: round(finding["saves_ms"], 3) for finding in advice}
        return summary["verdict"], sizes, " ".join(finding["message"] for finding in advice)


@pytest.mark.parametrize("runnable", [0, 0.5])
def test_a_healthy_loop_is_compute_bound_and_gets_no_advice(run, runnable):
    assert Loop(8, runnable=runnable).sampled().judged(run) == ("compute-bound", {}, "")


def test_on_a_busy_machine_it_is_told_of_that_alone(run):
    assert Loop(8, runnable=12).sampled().judged(run)[:2] == ("busy neighbour", {"busy-neighbour": 12})


def test_threads_of_its_own_on_its_one_core_are_too_many(run):
    loop = Loop(6, runnable=12, others=2 / 3, cores=1, threads=3)
    assert loop.sampled().judged(run)[:2] == ("too many threads", {"too-many-threads": 12})


@pytest.mark.parametrize(
    ("function", "call", "code"),
    [("Loader::next", "read", "blocked-reading"), ("update_shared", "futex", "blocked-on-lock")],
)
def test_a_blocked_loop_is_told_where_unless_waiting_for_a_core_dwarfs_that(run, function, call, code):
    verdict, sizes, words = Loop(5, blocked=12).sampled(function, call).judged(run)
    assert (verdict, sizes) == ("blocked", {code: 12})
    assert f"under `{function}`" in words
    assert Loop(5, blocked=12, runnable=8).sampled(function, call).judged(run)[1] == {code: 12, "busy-neighbour": 8}
    assert Loop(5, blocked=12, runnable=400).sampled(function, call).judged(run)[1] == {"busy-neighbour": 400}
