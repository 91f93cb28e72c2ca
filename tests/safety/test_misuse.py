"""Misuse is caught by the compiler, and its first error names the remedy."""

import re
import subprocess

import pytest

from harness.paths import ROOT

REFUSED = {
    "STEPPROF_SCOPE(name);": "use stepprof::Scope for a run-time name",
    "STEPPROF_INPUT(view.data());": "use stepprof::Scope for a run-time name",
    'STEPPROF_WAIT(name ? "a" : "b");': "use stepprof::Scope for a run-time name",
    'STEPPROF_ASIDE("abc" + 1);': "",  # Each compiler has its own words.
    "STEPPROF_COUNT(name, 1);": "must be a string literal",
    'STEPPROF_SCOPE("a", "key");': "come in pairs",
    'STEPPROF_SCOPE("a", "a", 1, "b", 2, "c", 3, "d", 4, "e", 5);': "at most four",
    'STEPPROF_SCOPE("a", 1, 2);': "key is a string",
    'STEPPROF_SCOPE("a", "key", &view);': "an integer, a floating-point number, a bool or a string",
    "stepprof::Scope first(view), second(first);": "deleted",
    "stepprof::Scope{view};": "nodiscard",
    'stepprof::Scope("a", stepprof::Kind::kInput);': "nodiscard",
}


def check_syntax(compiler: str, body: str, *flags: str) -> subprocess.CompletedProcess:
    parameters = "[[maybe_unused]] const char* name, [[maybe_unused]] std::string_view view"
    source = f"#include <stepprof/scope.hpp>\nvoid f({parameters}) {{ {body} }}\n"
    command = [compiler, "-std=c++17", "-fsyntax-only", "-Werror", f"-I{ROOT / 'include'}", *flags, "-xc++", "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True)


@pytest.mark.parametrize("build", ["g++", "clang++", "g++ -DSTEPPROF_DISABLE"])
@pytest.mark.parametrize("line", REFUSED)
def test_misuse_does_not_compile(build, line):
    compiler, *flags = build.split()
    errors = re.findall(r"error: .*", check_syntax(compiler, line, *flags).stderr)
    assert errors
    assert REFUSED[line] in errors[0]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("mode", ["-USTEPPROF_DISABLE", "-DSTEPPROF_DISABLE"])
def test_right_use_compiles_without_a_warning(compiler, mode):
    body = """
        const int only_for_the_profile = 3;
        STEPPROF_FUNCTION(); STEPPROF_SCOPE("a" "b", "n", only_for_the_profile); STEPPROF_COUNT("c", 1.0);
        { STEPPROF_INPUT("nested", "text", name); STEPPROF_VALUE("v", view.size()); }
        const stepprof::Scope scope(view);
    """
    warnings = ["all", "extra", "pedantic", "shadow", "conversion", "sign-conversion", "old-style-cast", "undef"]
    result = check_syntax(compiler, body, mode, *(f"-W{warning}" for warning in warnings))
    assert (result.returncode, result.stderr) == (0, "")
