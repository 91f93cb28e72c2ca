"""scripts/install-libraries.sh, with a micromamba that only notes its arguments."""

import shutil

import pytest

from harness.paths import ROOT

MICROMAMBA = """#!/bin/sh
echo "$@" >>calls
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/lib"
exit "${STATUS:-0}"
"""


@pytest.fixture
def install(run):
    tools = run.folder / "tools"
    tools.mkdir()
    for tool in ("bash", "dirname", "find", "ls", "mkdir", "touch"):
        (tools / tool).symlink_to(shutil.which(tool))
    (tools / "micromamba").write_text(MICROMAMBA)
    (tools / "micromamba").chmod(0o755)
    return lambda *arguments, **options: run(ROOT / "scripts/install-libraries.sh", *arguments, PATH=tools, **options)


def test_it_installs_once_and_names_the_flags(install, tmp_path):
    for _ in range(2):
        assert f"-DTorch_ROOT={tmp_path}/here -Dmlpack_ROOT={tmp_path}/here" in install("here").stdout
        calls = (tmp_path / "calls").read_text().splitlines()
        assert [call.split()[0] for call in calls] == ["create", "install"]
        assert all(f"--prefix {tmp_path}/here --override-channels --channel conda-forge" in call for call in calls)


def test_a_failed_installation_is_done_again(install, tmp_path):
    assert "installed" not in install("here", STATUS=1, code=1).stdout
    (tmp_path / "here/lib/half-written").touch()
    assert "installed" in install("here").stdout
    assert not (tmp_path / "here/lib/half-written").exists()


def test_a_folder_that_holds_something_else_is_left_alone(install, tmp_path):
    (tmp_path / "here").mkdir()
    (tmp_path / "here/notes").touch()
    assert "Name a new or empty folder" in install("here", code=1).stderr
    assert [path.name for path in (tmp_path / "here").iterdir()] == ["notes"]


def test_it_says_what_to_install_when_micromamba_is_missing(install, tmp_path):
    (tmp_path / "tools/micromamba").unlink()
    assert "micromamba is not on PATH. Install it" in install("here", code=1).stderr
    assert not (tmp_path / "here").exists()


@pytest.mark.parametrize("arguments", [["--prefix"], ["one", "two"]])
def test_wrong_arguments_get_the_usage(install, arguments):
    assert install(*arguments, code=2).stderr.startswith("usage:")
