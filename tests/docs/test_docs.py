"""The manual's code builds, and its links lead somewhere."""

import re
import subprocess

import pytest

from harness.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, code) in enumerate(re.findall(r"^```(c|cpp)\n(.*?)^```", page.read_text(), re.M | re.S))
]
COMPILERS = {"c": ["gcc", "-xc", "-std=c99"], "cpp": ["g++", "-xc++", "-std=c++17", "-DSTEPPROF_COMPILED"]}


def statements(code: str) -> list[str]:
    """Its lines, without comments or the dots that stand for what is left out."""
    lines = (re.sub(r"//.*|/\*.*?\*/", "", line).strip() for line in code.splitlines())
    return [line for line in lines if line not in ("", "...")]


@pytest.mark.parametrize(("language", "code"), SAMPLES)
def test_a_sample_compiles_or_is_an_excerpt_of_an_example(language, code):
    examples = [statements(path.read_text()) for path in (ROOT / "examples").glob("*/*.[ch]*")]
    if any(set(statements(code)) <= set(example) for example in examples):
        return
    command = [*COMPILERS[language], "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}", "-"]
    compiled = subprocess.run(command, input=code, text=True, capture_output=True)
    assert compiled.returncode == 0, compiled.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_is_described():
    table = (ROOT / "include/stepprof/detail/front/setting_table.hpp").read_text()
    variables = {f"STEPPROF_{name.upper()}" for name in re.findall(r"^  ROW\(\S+, (\w+),", table, re.M)}
    assert len(variables) > 1
    assert variables <= set(re.findall(r"^\| `(STEPPROF_[A-Z_]+)` \|", (ROOT / "docs/api.md").read_text(), re.M))


def test_every_code_of_a_finding_is_described():
    sources = "".join(path.read_text() for path in (ROOT / "include").rglob("*.hpp"))
    codes = set(re.findall(r'(?:\{|add\(|report\()\s*"([a-z]+(?:-[a-z0-9]+)+)",', sources))
    pages = (ROOT / "docs/findings.md").read_text() + (ROOT / "docs/cuda.md").read_text()
    assert len(codes) > 40
    assert {code for code in codes if f"`{code}`" not in pages and not code.startswith("viewer-")} == set()
