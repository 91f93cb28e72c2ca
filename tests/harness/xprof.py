"""The real XProf as a judge: the data behind its pages, for the files of one run."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.paths import viewer_bin

VERSIONS = ("2.24", "2.20")

CLASSES = {
    "input": "infeed",
    "host_compute": "host_compute",
    "device_compute": "device_compute",
    "collectives": "device_collectives",
    "device_to_device": "device_to_device",
    "output": "outfeed",
    "other": "other",
}


def rows(table: dict | None) -> list[dict]:
    columns = [column["id"] for column in (table or {}).get("cols", [])]
    return [
        {column: cell and cell.get("v") for column, cell in zip(columns, row["c"], strict=False)}
        for row in (table or {}).get("rows", [])
    ]


@dataclass
class Overview:
    hosts: int
    device: str
    steps: list[dict]  # The rows of the step-time graph. With more than five, 2.24 omits the first and the last.
    step_ms: float  # To a tenth; the rows have every digit.
    ms: dict[str, float]  # Averages, by the keys of CLASSES.
    verdict: str
    banners: str

    @property
    def step_numbers(self) -> list[int]:
        return [int(step["stepnum"]) for step in self.steps]


class XProf:
    def __init__(self, version: str):
        self.version = version
        self._worker = subprocess.Popen(
            [viewer_bin(version) / "python", "-I", Path(__file__).with_name("xprof_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def close(self) -> None:
        self._worker.communicate()

    def page(self, tool: str, files: Path | list[Path], **options):
        """None if the viewer cannot read the files. It gets copies, because it leaves a cache beside them."""
        with tempfile.TemporaryDirectory() as scratch:
            copies = [shutil.copy(file, scratch) for file in ([files] if isinstance(files, Path) else files)]
            print(json.dumps({"tool": tool, "files": copies, "options": options}), file=self._worker.stdin, flush=True)
            answer = self._worker.stdout.readline()
        assert answer, f"XProf {self.version} crashed on {tool}"
        return json.loads(answer)

    def overview(self, files: Path | list[Path]) -> Overview:
        tables = self.page("overview_page", files)
        assert tables is not None, f"XProf {self.version} cannot read {files}"
        graph, machine = tables[1], tables[2]["p"]
        return Overview(
            hosts=int(machine["host_count"]),
            device=machine["device_type"],
            steps=rows(graph),
            step_ms=float(graph["p"].get("steptime_ms_average", 0)),
            ms={name: float(graph["p"].get(f"{key}_time_ms_avg", 0)) for name, key in CLASSES.items()},
            verdict=graph["p"].get("input_conclusion", ""),
            banners="\n".join(row["message"] for table in tables for row in rows(table) if "severity" in row),
        )
