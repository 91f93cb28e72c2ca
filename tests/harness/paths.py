"""Where the tests find the sources, the build and the viewers."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STEPPROF_TEST_BUILD", ROOT / "build" / "test")).resolve()
BIN = Path(os.environ.get("STEPPROF_TEST_BIN", BUILD / "bin"))
VENVS = Path(os.environ.get("STEPPROF_TEST_VENVS", ROOT / "build" / "venv")).resolve()


def viewer_bin(version: str) -> Path:
    return VENVS / f"xprof-{version}" / "bin"
