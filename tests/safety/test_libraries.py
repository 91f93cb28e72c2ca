import shutil
import subprocess

import pytest

from harness.emulation import native_only
from harness.paths import BIN, ROOT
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
