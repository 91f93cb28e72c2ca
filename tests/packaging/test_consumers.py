"""A separate project builds and runs. Compiling the back end is slow, so the four cases that do differ in every way."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness.paths import BUILD, ROOT
from harness.profiles import Profile
from harness.programs import environment
from safety.checks import curve

CONSUMER = Path(__file__).with_name("consumer")
WARNINGS = "-Wall -Wextra -Wpedantic -Wshadow -Werror"
BARE = "-fno-exceptions -fno-rtti"


def call(*command, cwd=None, **variables) -> None:
    result = subprocess.run(command, cwd=cwd, env=environment(**variables), text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory) -> str:
    """The option that points to a package that was installed and then moved."""
    folder = tmp_path_factory.mktemp("package")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    moved = (folder / "first").rename(folder / "moved here")
    for path in moved.rglob("*.cmake"):
        assert not any(str(place) in path.read_text() for place in (ROOT, BUILD, folder)), path
    return f"-DCMAKE_PREFIX_PATH={moved}"


@pytest.fixture(scope="module")
def fetched(tmp_path_factory) -> str:
    """The option that points to a git repository of the working tree."""
    repository = tmp_path_factory.mktemp("repository") / "stepprof.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    isolated = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_INDEX_FILE": repository / "index"}
    call("git", "init", "--bare", "--initial-branch=main", repository, **isolated)
    call(*git, "add", "CMakeLists.txt", "cmake", "include", cwd=ROOT, **isolated)
    call(*git, "commit", "--message=The working tree", cwd=ROOT, **isolated)
    return f"-DGIT_URL={repository.as_uri()}"


def build_consumer(folder: Path, target: str, compiler: str, standard: int, flags: str, *options: str) -> Path:
    build = folder / "build"
    settings = {"CXX_COMPILER": compiler, "CXX_STANDARD": standard, "CXX_FLAGS": f"{WARNINGS} {flags}"}
    definitions = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    call("cmake", "-GNinja", "-S", CONSUMER, "-B", build, f"-DSTEPPROF_TARGET={target}", *definitions, *options)
    call("cmake", "--build", build, "--parallel", "1")
    return build


def assert_trained(path: Path, times: int = 1) -> Profile:
    profile = Profile(path)
    host = profile.host
    assert len(profile.steps) == 4 * times
    assert profile.step_numbers[:4] == [0, 1, 2, 3]
    assert [layer.stats["index"] for layer in host.named("layer")] == [0, 1, 2] * 4 * times
    for name in ("load", "forward", "all-reduce", "checkpoint"):
        assert len(host.named(name)) == 4 * times
    assert len(host.named("batch 3")) == times
    assert sum(tile.ms for tile in host.line("Step breakdown") if tile.name == "input") >= 7.9 * times
    assert curve(profile, "tokens per step") == [64] * 4 * times
    # The first loss is NaN, which would break the trace viewer.
    assert curve(profile, "loss") == [0.5] * 3 * times
    return profile


@pytest.mark.parametrize(
    ("compiler", "standard", "flags"),
    [("g++", 17, f"-Ofast {BARE}"), ("g++", 20, ""), ("clang++", 17, ""), ("clang++", 20, f"-Ofast {BARE}")],
)
def test_installed_and_compiled(run, installed, compiler, standard, flags):
    build = build_consumer(run.folder, "stepprof::compiled", compiler, standard, flags, installed)
    assert_trained(run(build / "train").profile)


def test_installed_and_header_only_inside_plugins_that_are_unloaded(run, installed):
    build = build_consumer(run.folder, "stepprof::stepprof", "clang++", 20, BARE, installed, "-DAS_PLUGIN=ON")
    twin = shutil.copy(build / "libtrain.so", build / "libtwin.so")
    profile = assert_trained(run(build / "host", build / "libtrain.so", twin).profile, times=2)
    assert len(profile.host.named("after dlclose")) == 2


def test_fetched_and_header_only(run, fetched, xprof):
    build = build_consumer(run.folder, "stepprof::stepprof", "g++", 20, f"-Ofast {BARE}", fetched)
    path = run(build / "train").profile
    assert_trained(path)
    assert xprof.overview(path).step_numbers == [0, 1, 2, 3]
    assert sorted(path.name for path in build.rglob("*.cpp.o")) == ["model.cpp.o", "train.cpp.o"]


def test_fetched_and_compiled_as_a_shared_library(run, fetched):
    build = build_consumer(run.folder, "stepprof::compiled", "clang++", 17, "", fetched, "-DBUILD_SHARED_LIBS=ON")
    assert any(build.rglob("libstepprof.so"))
    assert_trained(run(build / "train").profile)


def test_one_compiler_line_with_no_build_system(run):
    sources = [CONSUMER / "train.cpp", CONSUMER / "model.cpp"]
    call("g++", "-std=c++17", "-Iinclude", *sources, "-pthread", "-o", run.folder / "train", cwd=ROOT)
    assert_trained(run(run.folder / "train").profile)
