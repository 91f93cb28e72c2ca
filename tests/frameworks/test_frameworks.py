"""Short loops in the real TensorFlow, Keras, JAX and PyTorch, each judged by its own clock.

scripts/test-frameworks.sh installs the frameworks and runs these tests.
"""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

import pytest

from cli.command import Command, shown_by
from harness.paths import VENVS

PYTHON = VENVS / "frameworks" / "bin" / "python"
LOOPS = {
    "tensorflow": [
        "keras_first_fit",
        "keras_validation_slower_than_training",
        "keras_with_xla",
        "keras_steps_per_execution",
        "keras_evaluate",
        "tape_in_a_function",
        "marked_steps",
        "eager_tape",
        "eager_regression_without_a_loader",
        "line_through_points",
        "accumulation_in_two_functions",
        "two_models_through_one_function",
    ],
    "jax": [
        "update_and_accuracy_without_jit",
        "marked_steps",
        "asleep_in_callbacks",
        "optax_with_slow_validation",
        "grad_without_jit",
        "accumulation_with_an_update_without_jit",
        "two_models_in_turn",
        "inference_only",
    ],
    "pytorch": [
        "validation_under_no_grad",
        "with_a_schedule",
        "gan_with_two_optimizers",
        "update_by_hand",
        "accumulation",
        "gan_without_a_loader",
        "lbfgs",
        "loader_with_workers",
        "evaluation_only",
        "compiled_model_and_optimizer",
        "validation_now_and_then_without_a_loader",
    ],
    "keras_backends": ["on_jax", "on_pytorch"],
}
# The text that a loop's advice must hold, beyond its steps being right.
ADVICE = {"keras_validation_slower_than_training": '"validation"', "asleep_in_callbacks": '"callbacks"'}

pytestmark = pytest.mark.skipif("STEPPROF_TEST_FRAMEWORKS" not in os.environ, reason="run scripts/test-frameworks.sh")


def record(framework: str, loop: str, folder: Path) -> list[float]:
    """Runs the loop in a new process, and returns the milliseconds of each step by its own clock."""
    script = Path(__file__).with_name("loops") / f"with_{framework}.py"
    private = {"KERAS_HOME": str(folder / "keras"), "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor")}
    # OpenMP's threads spin while they wait, so on a busy machine more than one makes PyTorch's steps erratic.
    subprocess.run(
        [PYTHON, "-B", script, loop], cwd=folder, env=os.environ | private | {"OMP_NUM_THREADS": "1"}, check=True
    )
    return json.loads((folder / "clock.json").read_text())


@pytest.mark.parametrize(("framework", "loop"), [(framework, loop) for framework in LOOPS for loop in LOOPS[framework]])
def test_the_steps_are_those_of_the_loops_own_clock(run, xprof, tmp_path, framework, loop):
    stepprof, clock = Command(run), record(framework, loop, tmp_path)
    summary = stepprof.summary("logs")
    # A first step that compiles is reported apart, and is in no median.
    measured = clock if summary["step_ms"]["first"] is None else clock[1:]
    assert (summary["steps"], summary["step_ms"]["median"]) == (len(clock), pytest.approx(median(measured), rel=0.05))
    assert "steps-uncertain" not in [finding["code"] for finding in summary["findings"]]
    assert ADVICE.get(loop, "") in " ".join(finding["message"] for finding in summary["findings"])
    if loop == "asleep_in_callbacks":
        assert summary["verdict"] == "unknown"

    overview = xprof.overview(stepprof.repaired("logs"))
    shown = [sum(row[f"{part}TimeMs"] for part in ("hostCompute", "infeed", "other")) for row in overview.steps]
    assert len(shown) == shown_by(xprof, len(clock))
    # XProf leaves out the first and the last step.
    assert median(shown) == pytest.approx(median(clock[1:-1]), rel=0.05)
    assert "No step marker" not in overview.banners
