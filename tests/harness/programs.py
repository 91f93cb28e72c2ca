"""Runs a built program in a folder of its own, with none of the caller's settings or launcher variables."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.paths import BIN

FOREIGN = ("STEPPROF_", "SLURM_", "OMPI_", "PMI", "TORCHELASTIC_", "RANK", "WORLD_SIZE", "NVTX_", "CUDA_", "CONDA_")


def environment(**variables) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
    return inherited | {name: str(value) for name, value in variables.items()}


def profiles_in(logdir: Path) -> list[Path]:
    return sorted(logdir.glob("plugins/profile/*/*.xplane.pb"))


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    logdir: Path

    @property
    def facts(self) -> list[dict[str, float]]:
        return [json.loads(line) for line in self.stdout.splitlines() if line.startswith("{")]

    @property
    def profiles(self) -> list[Path]:
        return profiles_in(self.logdir)

    @property
    def profile(self) -> Path:
        assert len(self.profiles) == 1, (self.profiles, self.stderr)
        return self.profiles[0]


class Runner:
    """Keyword arguments are environment variables. A program is a name in the build's bin folder, or a path."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.logdir = folder / "stepprof-logs"
        self._started: list[subprocess.Popen] = []

    def start(self, program, *arguments, **variables) -> subprocess.Popen:
        process = subprocess.Popen(
            [str(BIN / program), *map(str, arguments)],
            cwd=self.folder,
            env=environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        self._started.append(process)
        return process

    def finish(self, process: subprocess.Popen, code: int | None = 0, timeout: float = 180) -> Outcome:
        stdout, stderr = process.communicate(timeout=timeout)
        assert code is None or process.returncode == code, f"exit code {process.returncode}\n{stderr}"
        return Outcome(process.returncode, stdout, stderr, self.logdir)

    def __call__(self, program, *arguments, code: int | None = 0, **variables) -> Outcome:
        return self.finish(self.start(program, *arguments, **variables), code)

    def close(self) -> None:
        for process in self._started:
            process.kill()
            process.wait()
