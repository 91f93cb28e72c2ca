"""Four ranks on the real clock, under Open MPI's own launcher."""

import re

import pytest

from harness.paths import BIN
from harness.profiles import Profile
from jobs.driver import wait_until
from jobs.mpirun import needs_mpirun, start_mpirun

pytestmark = needs_mpirun


@pytest.fixture
def finish_file(tmp_path):
    """Ranks run until it exists, so it is made even if the test fails."""
    yield tmp_path / "finish"
    (tmp_path / "finish").touch()


def test_ranks_that_start_apart_with_a_wrong_clock_are_one_run_with_every_step(run, logs, xprof):
    ranks = []
    for rank in range(4):
        wrong_clock = ["faketime", "-m", "--exclude-monotonic", "-f", "+5s"] if rank == 2 else []
        late = ["sh", "-c", f'sleep {rank}; exec "$@"', "sh"]
        ranks += [":", "-n", 1, *late, *wrong_clock, BIN / "mpi_job", "staggered", 12]
    outcome = run.finish(start_mpirun(run, *ranks[1:]))

    offsets = {fact["rank"]: fact["clock_offset_s"] for fact in outcome.facts}
    assert offsets[2] - offsets[0] == pytest.approx(5, abs=1)
    ((name, files),) = logs.runs().items()
    assert re.fullmatch(r"job\S+_step0", name)
    assert logs.steps() == {name: [*range(12)]}
    overview = xprof.overview(files)
    # The page always leaves out the first step and the last.
    assert (overview.hosts, overview.step_numbers) == (4, [*range(1, 11)])
    assert outcome.stderr.count("step time  ") == 1
    assert outcome.stderr.count("profiling the first steps") == 1


def test_a_trigger_gives_one_run_with_the_same_steps_from_every_rank(run, logs, xprof, finish_file):
    job = start_mpirun(run, "-n", 4, BIN / "mpi_job", "until_told", STEPPROF_STEPS="last:3", STEPPROF_RUN="exp")
    wait_until(lambda: len(logs.runs().get("exp", [])) == 4)
    logs.trigger(b"8\n")

    def finished_files():
        return [file for file in logs.folder.glob("*/*/exp_step*/*.pb") if "still open" not in Profile(file).banners]

    wait_until(lambda: len(finished_files()) == 4)
    finish_file.touch()
    stderr = run.finish(job).stderr

    (first,) = map(int, re.findall(r"triggered: capturing 8 steps from step (\d+) on every rank", stderr))
    steps = logs.steps()
    assert len(steps.pop("exp")) == 3
    assert steps == {
        f"exp_last_step{first - 3}": [*range(first - 3, first)],
        f"exp_step{first}": [*range(first, first + 8)],
    }
    assert [len(files) for files in logs.runs().values()] == [4, 4, 4]
    overview = xprof.overview(logs.runs()[f"exp_step{first}"])
    assert (overview.hosts, overview.step_numbers) == (4, [*range(first + 1, first + 7)])


def test_each_rank_of_a_hung_job_says_what_it_is_stuck_in(run, logs, xprof, finish_file):
    job = start_mpirun(run, "-n", 4, BIN / "mpi_job", "until_told", 6, STEPPROF_STEPS="last:4", STEPPROF_RUN="exp")
    wait_until(lambda: sum("step 6 is stuck" in Profile(file).banners for file in logs.runs().get("exp", [])) == 4)
    assert logs.steps() == {"exp": [*range(2, 6)]}
    banners = xprof.overview(logs.runs()["exp"]).banners
    finish_file.touch()
    stderr = run.finish(job).stderr

    for text in (stderr, banners):
        stuck = dict(re.findall(r'[Rr]ank (\d): no step has ended .* step 6 is stuck in \w+ "([\w-]+)"', text))
        assert stuck == {"0": "all-reduce", "1": "all-reduce", "2": "load", "3": "all-reduce"}
