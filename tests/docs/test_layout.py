"""The SDK's folders include each other one way only, as docs/architecture.md lists them."""

import re
import subprocess

from harness.paths import ROOT

DETAIL = ROOT / "include/stepprof/detail"
# A folder may include the folders of its own row and of the rows before it.
ROWS = [
    "base os",
    "analysis",
    "xplane",
    "front",
    "recorder/config recorder/clock recorder/records recorder/c",
    "sources/scopes sources/steps sources/curves",
    "sources/gpu sources/stacks sources/memory",
    "recorder/collect",
    "recorder/store",
    "recorder/session",
]
RANK = {folder: rank for rank, row in enumerate(ROWS) for folder in row.split()}


def folder_of(header: str) -> str:
    return next(folder for folder in RANK if header.startswith(folder + "/"))


def includes() -> list[tuple[str, str]]:
    return [
        (str(path.relative_to(DETAIL)), included)
        for path in DETAIL.rglob("*.hpp")
        for included in re.findall(r"^#include <stepprof/detail/(.+)>", path.read_text(), re.M)
    ]


def test_includes_run_one_way():
    assert len(includes()) > 100
    assert [(file, used) for file, used in includes() if RANK[folder_of(used)] > RANK[folder_of(file)]] == []


def test_what_a_users_file_inlines_needs_no_analysis():
    inlined = [(file, used) for file, used in includes() if folder_of(file) == "front"]
    assert [(file, used) for file, used in inlined if folder_of(used) not in {"front", "base", "os"}] == []


def test_every_folder_is_in_the_architecture_page():
    page = (ROOT / "docs/architecture.md").read_text()
    assert [folder for folder in RANK if f"`{folder}/`" not in page] == []


def test_no_system_header_is_first_read_in_the_unoptimised_region():
    command = [
        "g++",
        "-std=c++17",
        "-O2",
        "-E",
        f"-I{ROOT / 'include'}",
        "-xc++",
        ROOT / "include/stepprof/stepprof.hpp",
    ]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    region = text[text.rindex('#pragma GCC optimize("O0")') :].partition("#pragma GCC pop_options")[0]
    files = set()
    for line in region.splitlines():
        if marker := re.match(r'# \d+ "(.+)"', line):
            current = marker[1]
        elif "{" in line and not line.startswith("#"):
            files.add(current)
    assert len(files) > 20
    assert [file for file in files if not file.startswith(str(DETAIL))] == []
