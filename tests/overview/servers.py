"""The newest viewer's two servers, on loopback. XProf 2.20's is left out: it can only listen on every interface."""

import gzip
import json
import socket
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.paths import viewer_bin
from harness.programs import environment
from harness.xprof import VERSIONS

LOOPBACK = "127.0.0.1"


def wait_for(condition, what: str, seconds: float = 120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


class Server:
    def __init__(self, port: int):
        self.url = f"http://{LOOPBACK}:{port}"

    def get(self, route: str, **query):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(
            f"{self.url}/data/plugin/profile/{route}?{urllib.parse.urlencode(query)}", timeout=120
        ) as reply:
            body = reply.read()
            return json.loads(gzip.decompress(body) if reply.headers["Content-Encoding"] == "gzip" else body)

    def runs(self) -> list[str]:
        return self.get("runs")


def _two_free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as first, socket.create_server((LOOPBACK, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@contextmanager
def serve(program: str, logdir: Path) -> Iterator[Server]:
    """`program` is xprof or tensorboard."""
    port, worker_port = _two_free_ports()
    own_flag = f"--grpc_port={worker_port}" if program == "xprof" else "--load_fast=false"
    command = [viewer_bin(VERSIONS[0]) / program, "--logdir", logdir, "--host", LOOPBACK, "--port", str(port), own_flag]
    variables = {name: value for name, value in environment().items() if not name.startswith("XPROF_")}
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch) / "output", "w+") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=variables | {"TMPDIR": scratch})

        def is_listening() -> bool:
            assert process.poll() is None, Path(output.name).read_text()
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        try:
            wait_for(is_listening, f"{program} to listen")
            yield Server(port)
        finally:
            process.kill()
            process.wait()
