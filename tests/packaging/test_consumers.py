"""Separate projects build and run. Compiling the back end is slow, so each case that does so covers many things."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness.commands import call
from harness.paths import BUILD, ROOT
from harness.profiles import Profile
from safety.checks import curve

HERE = Path(__file__).parent
WARNINGS = "-Wall -Wextra -Wpedantic -Wshadow -Werror"
BARE = "-fno-exceptions -fno-rtti"


@pytest.fixture(scope="module")
def package(tmp_path_factory) -> Path:
    """A package that was installed and then moved."""
    folder = tmp_path_factory.mktemp("package")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    moved = (folder / "first").rename(folder / "moved here")
    for path in moved.rglob("*.cmake"):
        assert not any(str(place) in path.read_text() for place in (ROOT, BUILD, folder)), path
    return moved


@pytest.fixture(scope="module")
def installed(package) -> str:
    return f"-DCMAKE_PREFIX_PATH={package}"


@pytest.fixture(scope="module")
def fetched(tmp_path_factory) -> str:
    """The option that points to a git repository of the working tree."""
    repository = tmp_path_factory.mktemp("repository") / "stepprof.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    isolated = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_INDEX_FILE": repository / "index"}
    call("git", "init", "--bare", "--initial-branch=main", repository, **isolated)
    call(*git, "add", "CMakeLists.txt", "cmake", "include", "LICENSE", cwd=ROOT, **isolated)
    call(*git, "commit", "--message=The working tree", cwd=ROOT, **isolated)
    return f"-DGIT_URL={repository.as_uri()}"


def build(project: str, folder: Path, *options: str, **settings) -> Path:
    """Keyword arguments are CMake's variables, without the CMAKE_. There is no build type, so nothing is optimised."""
    settings["CXX_FLAGS"] = f"{WARNINGS} {settings.get('CXX_FLAGS', '')}"
    definitions = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    call("cmake", "-GNinja", "-S", HERE / project, "-B", folder / project, *definitions, *options)
    call("cmake", "--build", folder / project, "--parallel", "1")
    return folder / project


def backends_in(folder: Path) -> list[str]:
    """The object files that hold a back end."""
    return [path.name for path in folder.rglob("*.o") if "ModuleBackend" in call("nm", path)]


def profile_of(run, *command) -> Path:
    shutil.rmtree(run.logdir, ignore_errors=True)
    return run(*command).profile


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
    built = build("consumer", run.folder, installed, CXX_COMPILER=compiler, CXX_STANDARD=standard, CXX_FLAGS=flags)
    assert_trained(run(built / "train").profile)
    assert backends_in(built) == []


def test_fetched_and_compiled_as_a_shared_library(run, fetched):
    built = build("consumer", run.folder, fetched, "-DBUILD_SHARED_LIBS=ON", CXX_COMPILER="clang++")
    (library,) = built.rglob("libstepprof.so")
    assert "stepprof_begin_step" in call("nm", "--dynamic", "--defined-only", library)
    major, minor = re.findall(r"_(?:MAJOR|MINOR) (\d+)", (ROOT / "include/stepprof/version.h").read_text())
    assert f"soname: [libstepprof.so.{major}.{minor}]" in call("readelf", "--dynamic", library, LC_ALL="C")
    assert_trained(run(built / "train").profile)


def assert_workspace_works(run, built: Path) -> None:
    programs = built / "bin"
    assert backends_in(built) == ["compiled.cpp.o"]
    assert run(programs / "disabled_c").profiles == []
    assert Profile(profile_of(run, programs / "train_c")).step_numbers == [0, 1, 2, 3]
    for program in ("train", "train_other_flags"):
        assert_trained(profile_of(run, programs / program))

    # Each plugin brings a back end, and is unloaded before the next one runs.
    twin = shutil.copy(programs / "libplugin.so", programs / "libtwin.so")
    profile = assert_trained(profile_of(run, programs / "host", programs / "libplugin.so", twin), times=2)
    assert len(profile.host.named("after dlclose")) == 2
    exported = call("nm", "--dynamic", "--defined-only", "--demangle", twin)
    assert not re.search(r"\bstepprof_|ModuleBackend", exported)
    assert "ModuleBackend" not in call("nm", programs / "libmodel.so")


def test_find_package_compiles_the_back_end_once_for_all_targets(run, installed, xprof):
    built = build("workspace", run.folder, installed, CXX_COMPILER="g++", CXX_FLAGS="-ffast-math")
    assert_workspace_works(run, built)
    path = profile_of(run, built / "bin" / "train_both_targets")
    assert_trained(path)
    assert xprof.overview(path).step_numbers == [0, 1, 2, 3]

    # The user of an exported library builds a back end too, from a package that holds nothing prebuilt.
    prefix = run.folder / "prefix"
    call("cmake", "--install", built, "--prefix", prefix)
    call("cmake", "--install", BUILD, "--prefix", prefix, "--component", "stepprof")
    assert [path.name for path in prefix.rglob("*.a")] == ["libtrainer.a"]
    language = "CUDA" if shutil.which("nvcc") else "C"
    downstream = build("downstream", run.folder, f"-DLANGUAGE={language}", PREFIX_PATH=prefix, CUDA_ARCHITECTURES=75)
    assert backends_in(downstream) == ["compiled.cpp.o"]
    assert_trained(profile_of(run, downstream / "downstream"))


def test_fetch_content_compiles_the_back_end_once_for_all_targets(run, fetched):
    built = build("workspace", run.folder, fetched, CXX_COMPILER="clang++", CXX_STANDARD=20, CXX_FLAGS=BARE)
    assert_workspace_works(run, built)

    prefix = run.folder / "prefix"
    call("cmake", "--install", built, "--prefix", prefix)
    assert not any(prefix.rglob("*stepprof*"))
    call("cmake", "--install", built, "--prefix", prefix, "--component", "stepprof")
    downstream = build("downstream", run.folder, "-DLANGUAGE=C", PREFIX_PATH=prefix)
    assert backends_in(downstream) == []
    assert_trained(profile_of(run, downstream / "downstream"))


def test_the_manuals_compiler_line_with_no_build_system(run, xprof):
    (line,) = re.findall(r"`(g\+\+ [^`]*train\.cpp[^`]*)`", (ROOT / "docs/getting-started.md").read_text())
    assert "-O2" in line.split()
    (run.folder / "stepprof").symlink_to(ROOT)
    shutil.copy(HERE / "consumer" / "train.cpp", run.folder)
    call(*line.split(), HERE / "consumer" / "model.cpp", *WARNINGS.split(), cwd=run.folder)
    path = run(run.folder / "a.out").profile
    assert_trained(path)
    assert xprof.overview(path).step_numbers == [0, 1, 2, 3]


def test_the_installed_command_reads_a_profile(run, package):
    path = run("loops", "known_sleeps").profile
    (summary,) = json.loads(call(package / "bin/stepprof", "summary", path, "--json"))["runs"]
    steps = Profile(path).steps
    assert summary["steps"] == len(steps)
    assert summary["step_ms"]["slowest"] == pytest.approx(max(step.ms for step in steps[1:]))


def test_the_macros_the_packages_the_command_and_the_changelog_name_one_version(run, package, installed):
    program = build("version", run.folder, installed) / "version"
    from_macros, as_text, from_cmake = call(program).split()
    (pc_file,) = package.rglob("stepprof.pc")
    assert re.fullmatch(r"\d+\.\d+\.\d+", from_macros)
    assert as_text == from_cmake == from_macros
    assert call("pkg-config", "--modversion", "stepprof", PKG_CONFIG_PATH=pc_file.parent).strip() == from_macros
    assert call(package / "bin/stepprof", "--version").split() == ["stepprof", from_macros]
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == from_macros
