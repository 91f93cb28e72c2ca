"""Traces as PyTorch's profiler writes them, today and in 2021. Times are in milliseconds."""

import json
from pathlib import Path

OLD_CATEGORIES = {
    "cpu_op": "Operator",
    "user_annotation": "Operator",
    "cuda_runtime": "Runtime",
    "kernel": "Kernel",
    "gpu_memcpy": "Memcpy",
}
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
LOOP, BACKWARD = 100, 101


class Trace:
    def __init__(self, rank: int | None = None, old: bool = False):
        self.head: dict = {"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "Test GPU", "numSms": 80}]}
        if rank is not None:
            self.head["distributedInfo"] = {"backend": "nccl", "rank": rank, "world_size": 4}
        self.host: list[dict] = []
        self.gpu: list[dict] = []
        self._old = old

    def _span(self, category: str, name: str, begin: float, duration: float, thread: int, **arguments) -> dict:
        event = {"ph": "X", "cat": category, "name": name, "pid": LOOP, "tid": thread, "args": arguments}
        if self._old:
            times = {"ts": 1_623_142_623_987_331 + round(begin * 1000), "dur": round(duration * 1000)}
            return event | times | {"cat": OLD_CATEGORIES.get(category, category), "tid": str(thread)}
        return event | {"ts": round(1_419_247_332_972.313 + begin * 1000, 3), "dur": round(duration * 1000, 3)}

    def add(self, name: str, begin: float, duration: float, category: str = "cpu_op", thread: int = LOOP) -> None:
        self.host.append(self._span(category, name, begin, duration, thread, **{"Input Dims": [[1, 2], []]}))

    def annotate(self, name: str, begin: float, duration: float, thread: int = LOOP) -> None:
        self.add(name, begin, duration, "user_annotation", thread)

    def launch(self, name: str, at: float | None, begin: float, duration: float, stream: int = 7, thread=LOOP) -> None:
        """With no time `at`, the launch came before the trace began."""
        correlation, is_copy = len(self.gpu) + 1, name.startswith("Memcpy")
        place = {"device": 0, "stream": stream, "correlation": correlation, "grid": [50, 1, 1], "block": [256, 1, 1]}
        self.gpu.append(self._span("gpu_memcpy" if is_copy else "kernel", name, begin, duration, stream, **place))
        if at is not None:
            call = "cudaMemcpyAsync" if is_copy else "cudaLaunchKernel"
            self.gpu.append(self._span("cuda_runtime", call, at, 0.01, thread, correlation=correlation))

    def text(self) -> str:
        return json.dumps(self.head | {"traceEvents": self.host + self.gpu}, indent=1)

    def save(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text())
        return path


class Eager(Trace):
    """A loop on a CPU with no schedule, written op by op."""

    now = 0.0

    def op(self, name: str, ms: float, category: str = "cpu_op", thread: int = LOOP) -> None:
        self.add(name, self.now, ms, category, thread)
        self.now += ms

    def fetch(self, ms: float = 1) -> None:
        self.op(LOADER, ms, "user_annotation")

    def forward(self, ms: float = 3, layers: int = 2) -> None:
        for _ in range(layers):
            self.op("aten::linear", ms / layers)

    def backward(self, ms: float = 5, layers: int = 2, thread: int = LOOP) -> None:
        for _ in range(layers):
            self.op("autograd::engine::evaluate_function: AddmmBackward0", ms / layers, thread=thread)

    def optimizer(self, ms: float = 1) -> None:
        self.op("Optimizer.step#SGD.step", ms, "user_annotation")

    def own_update(self, ms: float = 1) -> None:
        for _ in range(4):
            self.op("aten::sub_", ms / 4)


def on_cpu(steps: int = 8, marked: bool = True, **head) -> Trace:
    """Steps of 10 ms: 4 of loading, three layers, and the update."""
    trace = Trace(**head)
    for step in range(steps):
        if marked:
            trace.annotate(f"ProfilerStep#{step + 5}", 10 * step, 10)
        trace.annotate(LOADER, 10 * step, 4)
        for layer in range(3):
            trace.add("aten::linear", 10 * step + 4 + 1.5 * layer, 1.5)
        trace.annotate("Optimizer.step#SGD.step", 10 * step + 9, 1)
    return trace


def on_gpu(steps: int = 8, loading: float = 4, **head) -> Trace:
    """Steps of 20 ms: loading, a copy of 1, compute of 3 and 2, and an all-reduce that lasts until 19."""
    trace = Trace(**head)
    for step in range(steps):
        begin = 20 * step
        loaded = begin + loading
        trace.annotate(f"ProfilerStep#{step + 5}", begin, 20)
        trace.annotate(LOADER, begin, loading)
        trace.add("aten::linear", loaded, 0.5)
        trace.launch("Memcpy HtoD (Pageable -> Device)", loaded, loaded, 1)
        trace.launch("gemm", loaded + 0.1, loaded + 1, 3)
        trace.launch("gemm_backward", loaded + 0.6, loaded + 4, 2, thread=BACKWARD)
        trace.launch("ncclDevKernel_AllReduce", loaded + 0.7, loaded + 6, 13 - loading, stream=20, thread=BACKWARD)
        trace.add(f"ProfilerStep#{step + 5}", loaded, 15 - loading, "gpu_user_annotation", thread=7)
    return trace
