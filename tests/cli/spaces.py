"""Profiles as other producers write them, built with the real protobuf. Times are in milliseconds."""

from pathlib import Path

from harness.profiles import xspace_class

GPU_STEPS_LINE = -559038737


class Line:
    def __init__(self, plane, message):
        self._plane = plane
        self.message = message

    def add(self, name: str, begin: float, duration: float, **stats) -> None:
        event = self.message.events.add(
            metadata_id=_intern(self._plane.event_metadata, name),
            offset_ps=round(begin * 1e9),
            duration_ps=round(duration * 1e9),
        )
        for key, value in stats.items():
            stat = event.stats.add(metadata_id=_intern(self._plane.stat_metadata, key))
            setattr(stat, "str_value" if isinstance(value, str) else "int64_value", value)


def _intern(table, name: str) -> int:
    for number, metadata in table.items():
        if metadata.name == name:
            return number
    number = len(table) + 1
    table[number].id = number
    table[number].name = name
    return number


class Space:
    def __init__(self, host: str = "node"):
        self.message = xspace_class()(hostnames=[host])
        # As JAX and TensorFlow write today. A plane like this one makes XProf group a file anew.
        self.message.planes.add(name="/host:metadata")
        self._host = self.message.planes.add(id=1000, name="/host:CPU")

    def thread(self, name: str = "python", timestamp_ns: int = 0) -> Line:
        lines = self._host.lines
        return Line(self._host, lines.add(id=len(lines) + 1, name=name, timestamp_ns=timestamp_ns))

    def gpu(self, number: int = 0):
        return self.message.planes.add(id=number, name=f"/device:GPU:{number}")

    def stream(self, gpu, number: int = 7) -> Line:
        return Line(gpu, gpu.lines.add(id=number, name=f"Stream #{number}"))

    def gpu_steps(self, gpu) -> Line:
        return Line(gpu, gpu.lines.add(id=GPU_STEPS_LINE, name="Steps"))

    def tpu(self, *lines: str) -> "Space":
        """Eight programs of 7 ms, on each of these lines."""
        plane = self.message.planes.add(name="/device:TPU:0")
        for number, name in enumerate(lines):
            line = Line(plane, plane.lines.add(id=number + 1, name=name))
            for step in range(8):
                line.add({"Steps": str(step), "XLA Modules": "jit_update(1)"}.get(name, "fusion"), 10 * step + 2, 7)
        return self

    def save(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.message.SerializeToString())
        return path


class Jax:
    """A JAX loop on a CPU. A call returns at once, and a pool runs the programs one after the other."""

    def __init__(self, host: str = "node"):
        self.space = Space(host)
        environment = self.space.message.planes.add(name="Task Environment")
        environment.stats.add(metadata_id=_intern(environment.stat_metadata, "profile_start_time"), int64_value=1)
        self._loop, self._pool = self.space.thread(), self.space.thread("tf_XLAPjRtCpuClient/1")
        self._now = self._free_at = 0.0

    def compiled(self, name: str, *op_names: str, program_id: int = 0) -> None:
        """Stores a program as XLA does, with the names of the ops that its instructions came from."""
        plane = self.space.message.planes[0]
        module = plane.event_metadata[_intern(plane.event_metadata, f"jit_{name}({program_id})")]
        module.stats.add(metadata_id=_intern(plane.stat_metadata, "Hlo Proto"), bytes_value=" ".join(op_names).encode())

    def pause(self, ms: float, annotation: str | None = None) -> None:
        if annotation:
            self._loop.add(annotation, self._now, ms)
        self._now += ms

    def call(self, name: str, ms: float | None, *, all_reduce=0.0, marker: int | None = None, block=False, **program):
        """With no `ms`, the profile ends before the program runs."""
        begin = max(self._now, self._free_at)
        if ms is not None:
            stats = {"hlo_op": "op", "hlo_module": f"jit_{name}", "run_id": len(self._pool.message.events), **program}
            self._pool.add("dot", begin, ms, **stats)
            if all_reduce:
                self._pool.add("all-reduce", begin + ms, all_reduce, **stats)
            self._free_at = begin + ms + all_reduce
        end = self._free_at if block else self._now + 0.01
        if marker is not None:
            self._loop.add("train", self._now, end - self._now, _r=1, step_num=marker)
        for _ in range(2):
            self._loop.add(f"PjitFunction({name})", self._now, 0.01)
        self._now = end


def in_run(logdir: Path, run: str = "run", host: str = "node") -> Path:
    return logdir / "plugins" / "profile" / run / f"{host}.xplane.pb"


def marked(steps: list[dict[str, float]], host: str = "node", gap: float = 0) -> Space:
    """A loop with step markers, not yet grouped. Each step is its scopes' durations, laid end to end."""
    space = Space(host)
    thread = space.thread()
    now = 1.0
    for number, scopes in enumerate(steps):
        thread.add("train", now, sum(scopes.values()), step_num=number, _r=1)
        for name, duration in scopes.items():
            thread.add(name, now, duration)
            now += duration
        now += gap
    return space


def healthy(count: int = 8, host: str = "node") -> Space:
    return marked([{"IteratorGetNext": 4, "forward": 6}] * count, host)


def unmarked(name: str = "update", count: int = 12) -> Space:
    """Every 10 ms: 2 ms of input, then `name` for 7 ms, around three calls of a perfectly regular inner op."""
    space = Space()
    thread = space.thread()
    for begin in range(0, 10 * count, 10):
        thread.add("IteratorGetNext", begin, 2)
        thread.add(name, begin + 2, 7)
        for inner in range(3):
            thread.add("matmul", begin + 2 + 2 * inner, 1)
    return space


def add_gpu_work(space: Space, count: int, kernel: str | None = "gemm", ms: float = 4) -> Space:
    """One launch at 5 ms into every 10. With no kernel's name, the GPU records nothing."""
    launches = space.thread("Host Threads/1")
    gpu = space.gpu()
    stream = space.stream(gpu) if kernel else None
    for step in range(count):
        launches.add("cudaLaunchKernel", 10 * step + 5.1, 0.1, correlation_id=step + 1)
        if stream:
            stream.add(kernel, 10 * step + 5.3, ms, correlation_id=step + 1, kernel_details="regs:32")
    return space
