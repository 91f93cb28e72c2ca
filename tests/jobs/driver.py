"""Drives scripted_job, whose ordinary step takes exactly 10 ms: load 2, forward 3, backward 4 and reduce 1."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from harness.paths import BIN
from harness.profiles import Profile
from harness.programs import environment, profiles_in


def wait_until(condition, meanwhile=lambda: None):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited a minute in vain"
        meanwhile()
        time.sleep(0.03)
    return value


class Logs:
    def __init__(self, folder: Path):
        self.folder = folder

    def runs(self) -> dict[str, list[Path]]:
        runs = {}
        for file in profiles_in(self.folder):
            runs.setdefault(file.parent.name, []).append(file)
        return runs

    def profile(self, run: str) -> Profile:
        (file,) = self.runs()[run]
        return Profile(file)

    def steps(self) -> dict[str, list[int]]:
        """Of each run, whose files must agree."""
        steps = {}
        for run, files in self.runs().items():
            steps[run], *others = (Profile(file).step_numbers for file in files)
            assert all(other == steps[run] for other in others), (run, steps[run], others)
        return steps

    def steps_so_far(self, run: str) -> list[int]:
        return self.profile(run).step_numbers if run in self.runs() else []

    def summary(self, name: str) -> dict:
        (run,) = json.loads((self.folder / f"{name}.summary.json").read_text())["runs"]
        return run

    def trigger(self, content: bytes = b"") -> None:
        """By rename, so that no pause of this process lets the job see half of it."""
        draft = self.folder / "capture.draft"
        draft.write_bytes(content)
        draft.rename(self.folder / "capture")


class Job:
    def __init__(self, folder: Path, variables: dict):
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".stderr", delete=False) as stderr:
            self._stderr = Path(stderr.name)
            self.process = subprocess.Popen(
                [BIN / "scripted_job", "obey"],
                cwd=folder,
                env=environment(**variables),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        self._read_answer()

    def _read_answer(self) -> None:
        line = self.process.stdout.readline()
        assert line, self.stderr
        self.state = {name: int(value) for name, value in json.loads(line).items()}

    @property
    def stderr(self) -> str:
        return self._stderr.read_text()

    def status(self, field: str) -> int:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

    def do(self, *commands: str) -> "Job":
        for command in commands:
            print(command, file=self.process.stdin, flush=True)
            self._read_answer()
        return self

    def await_message(self, text: str, *commands_meanwhile: str) -> None:
        wait_until(lambda: text in self.stderr, lambda: self.do(*commands_meanwhile))

    def finish(self) -> str:
        """Ends the job in order, and returns all that it said."""
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0, self.stderr
        return self.stderr

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
