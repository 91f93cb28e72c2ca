import shutil
import subprocess

import pytest

from harness.emulation import native_only
from harness.paths import BIN, BUILD, ROOT
from harness.profiles import Profile
from safety.checks import breakdowns, curve, encloses, finished, on_every_build


def plugin_of(program):
    return BIN / f"lib{program}_plugin.so"


def assert_one_recorder(profile):
    layers, inputs = finished(profile, "linked layer"), finished(profile, "plugin input")
    assert len(layers) == len(inputs) == 4
    assert all(encloses(layer, inner) and layer.line == inner.line for layer, inner in zip(layers, inputs, strict=True))
    assert {event.stats["format"] for event in inputs} == {"png"}
    assert [step["input"] >= 0.99 for step in breakdowns(profile)] == [True] * 4
    assert curve(profile, "plugin items per step") == [2] * 4
    assert len(finished(profile, "linked library's static")) == 1


@on_every_build
@pytest.mark.parametrize("scenario", ["plugin_loaded_first", "plugin_reloaded_in_every_step"])
def test_libraries_with_hidden_symbols_share_the_recorder_and_survive_dlclose(run, program, scenario):
    assert_one_recorder(Profile(run(program, scenario, plugin_of(program)).profile))


@on_every_build
def test_libraries_may_load_while_the_recorder_starts(run, program):
    copies = [shutil.copy(plugin_of(program), run.folder / f"plugin{i}.so") for i in range(8)]
    assert len(finished(Profile(run(program, "plugins_loaded_on_threads", *copies).profile), "plugin input")) == 8


@pytest.mark.parametrize(
    "command",
    [
        "g++ -O2 -flto -s",
        "g++ -O2 -fuse-ld=gold -ffunction-sections -fdata-sections -Wl,--gc-sections",
        "clang++ -O2 -fuse-ld=lld -ffunction-sections -fdata-sections -Wl,--gc-sections,--icf=all",
        "clang++ -O2 -fuse-ld=lld -flto=thin -s",
    ],
)
@native_only
def test_a_library_finds_the_recorder_however_it_was_linked(run, command):
    plugin = run.folder / "plugin.so"
    flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{ROOT / 'include'}"]
    subprocess.run([*command.split(), *flags, ROOT / "tests/safety/plugin.cpp", "-o", plugin], check=True)
    assert_one_recorder(Profile(run("hazards", "plugin_reloaded_in_every_step", plugin).profile))


def two_builds(folder, *flags):
    paths = [folder / f"kernel{version}.so" for version in (1, 2)]
    for version, path in enumerate(paths, 1):
        source = ROOT / "tests/safety/rebuilt_plugin.cpp"
        command = ["g++", "-std=c++17", "-shared", "-fPIC", f"-I{ROOT / 'include'}", f"-DVERSION={version}", source]
        subprocess.run([*command, *flags, "-o", path], check=True)
    return paths


BACK_END = ("-DSTEPPROF_COMPILED", "-Wl,-Bsymbolic", BUILD / "libstepprof.a")
BOTH_VERSIONS = [{"version": 1}, {"version": 2}]


@native_only
@pytest.mark.parametrize(
    "flags", [("-O0",), ("-O2",), ("-DWITH_C", *BACK_END), ("-DWITH_STEPS", *BACK_END)], ids=lambda flags: flags[0]
)
def test_a_reloaded_library_runs_its_new_code_and_the_profile_keeps_the_scopes_of_both(run, flags):
    builds = two_builds(run.folder, *flags)
    outcome = run("hazards", "plugin_rebuilt", *builds, "host first")
    assert outcome.facts == BOTH_VERSIONS
    profile = Profile(outcome.profile)
    assert [len(finished(profile, name)) for name in ("first build", "second build", "forward")] == [1, 1, 2]
    assert run("hazards", "plugin_rebuilt", *builds, STEPPROF_STEPS="off").facts == BOTH_VERSIONS


@native_only
def test_a_header_only_back_end_has_no_symbol_that_keeps_its_library_loaded(run):
    library = run.folder / "trainer.so"
    flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-DWITH_STEPS", f"-I{ROOT / 'include'}"]
    subprocess.run(["g++", *flags, ROOT / "tests/safety/rebuilt_plugin.cpp", "-o", library], check=True)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    assert [line for line in symbols if line.split()[1] == "u"] == []


@native_only
def test_a_thread_that_outlives_a_library_does_not_touch_its_memory(run):
    builds = two_builds(run.folder, "-fsanitize=address,undefined")
    assert run("hazards_asan", "plugin_rebuilt", *builds, "host first").facts == BOTH_VERSIONS


@native_only
def test_only_the_library_that_started_the_recorder_stays_loaded(run):
    outcome = run("hazards", "plugin_rebuilt", *two_builds(run.folder, "-DWITH_STEPS", *BACK_END))
    assert outcome.facts == [{"version": 1}, {"version": 1}]
    assert Profile(outcome.profile).step_numbers == [1, 1]
