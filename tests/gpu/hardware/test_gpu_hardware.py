"""Real CUDA programs. Each test runs on the machine's GPU, if it has one, and as a rehearsal on the scripted one."""

import os
import re
import subprocess
from functools import cache

import pytest

from gpu.rig import STANDIN_SETTINGS, Played, gpu_step_numbers, scope_of, step_ms
from harness.paths import BIN
from harness.profiles import Profile

pytestmark = pytest.mark.skipif(not (BIN / "cuda_loops").exists(), reason="built without nvcc, cuBLAS or CUPTI")

# What the harness would hide, and a real machine may need.
MACHINE_SETTINGS = ("CUDA_VISIBLE_DEVICES", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "STEPPROF_CUPTI")


@cache
def lack_of_gpu() -> str:
    return subprocess.check_output([BIN / "cuda_loops", "has_gpu"], text=True).removeprefix("SKIPPED: ").strip()


@pytest.fixture(params=["real_gpu", "rehearsal"])
def cuda(request, run):
    if request.param == "rehearsal":
        suffix, settings = "_rehearsal", STANDIN_SETTINGS
    elif lack_of_gpu():
        pytest.skip(lack_of_gpu())
    else:
        suffix, settings = "", {name: os.environ[name] for name in MACHINE_SETTINGS if name in os.environ}
    return lambda program, *arguments, **variables: Played(run(program + suffix, *arguments, **settings | variables))


def assert_starved_steps(played: Played, xprof, file, first: int) -> None:
    """Each waits for input, runs 6 ms of kernels, and synchronizes, so it is as long on the GPU as on the host."""
    assert gpu_step_numbers(Profile(file)) == list(range(first, first + 10)), played.stderr
    overview = xprof.overview(file)
    assert len(overview.steps) == 8
    for number, row in zip(overview.step_numbers, overview.steps, strict=True):
        true = played.script.host_steps[number]
        waited = true.classes["input"]
        assert row["deviceComputeTimeMs"] == pytest.approx(6, rel=0.02)
        assert row["infeedTimeMs"] == pytest.approx(waited, abs=0.02 * waited + true.slack_ms)
        assert step_ms(row) == pytest.approx(true.ms, abs=0.02 * true.ms + true.slack_ms)


def test_an_input_bound_loop(cuda, xprof):
    played = cuda("cuda_loops", "input_bound")
    assert_starved_steps(played, xprof, played.file, 0)
    assert [(event.name, scope_of(event)) for event in played.work] == [
        ("spin::kernel(unsigned long long)", "train")
    ] * 10
    assert [played.count(name) for name in ("launches", "untimed", "dropped")] == [10, 0, 0]


def test_a_window_while_the_host_runs_ahead(cuda, xprof):
    played = cuda("cuda_loops", "running_ahead", STEPPROF_STEPS="10:30")
    assert gpu_step_numbers(played.profile)[-19:] == list(range(11, 30)), played.stderr
    assert [event.stats["launched_in_step"] for event in played.work[-40:]] == [10 + n // 2 for n in range(40)]
    for row in xprof.overview(played.file).steps:
        assert row["deviceComputeTimeMs"] == pytest.approx(10, rel=0.02)


def test_kernels_and_a_graph_after_an_empty_capture(cuda, xprof):
    played = cuda("cuda_loops", "three_captures")
    empty, plain, replayed = sorted(played.outcome.profiles, key=lambda file: Profile(file).step_numbers)
    assert not Profile(empty).gpus
    assert_starved_steps(played, xprof, plain, 100)
    assert_starved_steps(played, xprof, replayed, 200)
    kernels = Profile(replayed).gpus[0].named("spin::kernel(unsigned long long)")
    assert [kernel.stats["launched_in_step"] for kernel in kernels] == [200 + n // 3 for n in range(30)]


@pytest.mark.parametrize("flags", [[], ["--graph"]], ids=["launched", "replayed"])
def test_the_example_learns_and_all_its_work_is_traced(cuda, xprof, flags):
    played = cuda("cuda_mlp", "--steps=50", "--width=16", *flags)
    first, last = re.findall(r"loss ([\d.]+), accuracy ([\d.]+)%", played.outcome.stdout)
    assert float(first[1]) < 25 < 60 < float(last[1])
    assert float(last[0]) < float(first[0]) / 2
    assert "GPU" in xprof.overview(played.file).device
    losses = [event for event in played.work if "softmax_loss_kernel" in event.name]
    assert [event.stats["launched_in_step"] for event in losses] == list(range(50))
    assert scope_of(losses[-1]) == ("replay" if flags else "loss")
    # cuBLAS names its kernels as it likes.
    assert [event for event in played.work if scope_of(event) == "layer" and "add_bias" not in event.name]
    uploads = [event for event in played.work if scope_of(event) == "upload"]
    assert len(uploads) == 100
    assert uploads[0].line != losses[0].line


def test_the_starved_example_is_input_bound(cuda):
    played = cuda("cuda_mlp", "--steps=5", "--width=8", "--starve=200")
    assert played.profile.gpus
    assert "input-bound" in played.summary_line("verdict")


def test_the_benchmark_reports_its_ratios(run):
    """A rehearsal's figures mean nothing, so neither does its verdict."""
    outcome = run("gpu_overhead_rehearsal", 2, code=None, **STANDIN_SETTINGS)
    assert float(re.search(r"of 100 us +([\d.]+) ms +[\d.]+x +[\d.]+x", outcome.stdout)[1]) >= 10
    assert outcome.code == ("MISSED" in outcome.stdout)


def test_the_benchmark_refuses_a_capture_that_traced_no_gpu(run):
    outcome = run("gpu_overhead_rehearsal", 1, code=2, **STANDIN_SETTINGS, STEPPROF_GPU="off")
    assert "no GPU trace" in outcome.stderr


@pytest.mark.parametrize(("program", "message"), [("cuda_mlp", "No GPU"), ("gpu_overhead", "SKIPPED: no GPU")])
def test_without_a_gpu_a_program_says_so_and_ends(run, program, message):
    outcome = run(program, CUDA_VISIBLE_DEVICES="")
    assert outcome.stdout.startswith(message)
    assert not outcome.logdir.exists()


@pytest.mark.parametrize("flag", ["--steps=0", "--width=99999", "--starve=x", "--graph=1", "--steps"])
def test_the_example_names_a_wrong_flag(run, flag):
    assert flag.split("=")[0] in run("cuda_mlp", flag, code=2).stderr
