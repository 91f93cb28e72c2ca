"""Runs the stepprof command in the test's own folder."""

import csv
import io
import json
import shlex
import subprocess
from collections import Counter
from pathlib import Path

from harness.paths import BIN
from harness.profiles import xspace_class
from harness.programs import Outcome, Runner, environment, profiles_in

VERSION_1 = Path(__file__).with_name("version-1")


class Command:
    def __init__(self, run: Runner):
        self._run = run
        self.folder = run.folder

    def __call__(self, *arguments, code: int | None = 0, **variables) -> Outcome:
        return self._run("stepprof", *arguments, code=code, **variables)

    def findings(self, *path, **variables) -> list[dict]:
        outcome = self("doctor", *path, "--json", code=None, **variables)
        findings = json.loads(outcome.stdout)["findings"]
        assert outcome.code == (1 if findings else 0)
        for finding in findings:
            assert list(finding) == ["code", "path", "message", "fix"]
            assert finding["message"] and finding["fix"]
        return findings

    def codes(self, path) -> list[str]:
        return sorted(finding["code"] for finding in self.findings(path))

    def runs(self, path, code: int = 0) -> list[dict]:
        return json.loads(self("summary", path, "--json", code=code).stdout)["runs"]

    def summary(self, path) -> dict:
        (run,) = self.runs(path)
        return run

    def table(self, path, name: str) -> list[dict]:
        return list(csv.DictReader(io.StringIO(self("summary", path, "--csv", name).stdout)))

    def repaired(self, path, *options, output: str = "repaired") -> Path:
        self("repair", path, "-o", output, *options)
        (file,) = profiles_in(self.folder / output)
        return file

    def follow(self, finding: dict) -> None:
        """Does what the finding's fix says, as a user who pastes it would."""
        command = finding["fix"].replace("run: ", "Run: ").rsplit("Run: ", 1)[1]
        command = command.replace("stepprof repair", f"{shlex.quote(str(BIN / 'stepprof'))} repair", 1)
        subprocess.run(["sh", "-c", command], cwd=self.folder, env=environment(), check=True, capture_output=True)


def events_in(path: Path) -> Counter:
    """Every event by its name, its time and its stats' values, whatever plane or line it is on."""
    return Counter(
        (
            plane.event_metadata[event.metadata_id].name,
            line.timestamp_ns * 1000 + event.offset_ps,
            event.duration_ps,
            b"".join(stat.SerializeToString() for stat in event.stats),
        )
        for plane in xspace_class().FromString(path.read_bytes()).planes
        for line in plane.lines
        for event in line.events
    )


def snapshot(folder: Path) -> dict:
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def shown_by(viewer, steps: int) -> int:
    """How many rows a viewer's graph has for that many steps."""
    return steps - 2 if viewer.version == "2.24" and steps > 5 else steps
