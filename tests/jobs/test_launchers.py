"""Ranks under the variables that each launcher sets: which of them share a run, and what it is called."""

import re
import shutil
import subprocess

import pytest

from harness.paths import BIN
from harness.profiles import Profile
from harness.programs import environment


def slurm(rank, job=4711, step=0, **more):
    tasks = {"SLURM_PROCID": rank, "SLURM_NTASKS": 4, "SLURM_STEP_NUM_TASKS": 4}
    return tasks | {"SLURM_JOB_ID": job, "SLURM_STEP_ID": step} | more


def torchrun(rank, run_id="none", restarts=0):
    elastic = {"TORCHELASTIC_RUN_ID": run_id, "TORCHELASTIC_RESTART_COUNT": restarts}
    return elastic | {"RANK": rank, "WORLD_SIZE": 4, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500}


def by_hand(rank):
    return {"STEPPROF_RUN": "exp", "STEPPROF_RANK": rank}


@pytest.fixture
def job_of(launch):
    """Runs ranks side by side, each with variables_of(rank), and returns what each said."""

    def run_ranks(variables_of, ranks=range(4), commands=("train 10",)):
        started = [launch("3:8", **{"STEPPROF_RUN": ""} | variables_of(rank)) for rank in ranks]
        for command in commands:
            for job in started:
                job.do(command)
        return [job.finish() for job in started]

    return run_ranks


def ranks_in(logs) -> dict[str, list[int]]:
    rank_of = re.compile(r"_rank(\d+)\.xplane\.pb$")
    return {run: [int(rank_of.search(file.name)[1]) for file in files] for run, files in logs.runs().items()}


@pytest.mark.parametrize(
    ("variables_of", "name"),
    [
        (slurm, "job4711_step3"),
        (lambda rank: slurm(rank, SLURM_RESTART_COUNT=2), "job4711_restart2_step3"),
        (lambda rank: slurm(rank, PMI_RANK=rank, PMI_SIZE=4, PMI_JOBID="4711.0"), "job4711_step3"),
        (torchrun, "job29500_step3"),
        (lambda rank: torchrun(rank, "team/bert", restarts=1), "jobteam_bert_restart1_step3"),
        (lambda rank: slurm(rank // 2) | torchrun(rank), "job4711_step3"),
    ],
    ids=["srun", "requeued", "srun-pmi2", "torchrun", "torchrun-restarted", "torchrun-in-srun"],
)
def test_a_job_is_one_run_with_a_file_for_each_rank(job_of, logs, variables_of, name):
    first, *others = job_of(variables_of)
    assert ranks_in(logs) == {name: [0, 1, 2, 3]}
    assert logs.steps() == {name: [3, 4, 5, 6, 7]}
    assert f"run {name}, rank 0 of 4" in first
    assert others == ["", "", ""]
    summaries = [logs.summary(name.removesuffix("_step3") + suffix) for suffix in ("", ".rank1", ".rank2", ".rank3")]
    assert [(summary["rank"], summary["steps"]) for summary in summaries] == [(rank, 10) for rank in range(4)]


def test_mpich_ranks_find_their_job_on_the_command_line_of_their_proxy(tmp_path, logs):
    proxy = f"echo train 5 | '{BIN / 'scripted_job'}' obey; exit $?"
    for port, rank in [(39627, 0), (40001, 1), (39627, 1), (40001, 0)]:
        command = [shutil.which("sh"), "-c", proxy, "hydra_pmi_proxy", "--control-port", f"head:{port}"]
        variables = environment(PMI_RANK=rank, PMI_SIZE=2)
        subprocess.run(command, cwd=tmp_path, env=variables, check=True, capture_output=True, timeout=60)
    assert ranks_in(logs) == {"job39627_step0": [0, 1], "job40001_step0": [0, 1]}


def test_eight_processes_with_no_rank_variables_leave_eight_files(launch, logs, xprof):
    started = [launch("", STEPPROF_RUN="") for _ in range(8)]
    for job in started:
        job.do("train 1")
    for extra, job in enumerate(started):
        assert "step time" in job.do(f"train {extra + 1}").finish()
    assert sorted(map(len, logs.steps().values())) == [*range(2, 10)]
    assert [xprof.overview(files).step_ms for files in logs.runs().values()] == [10] * 8
    assert len(list(logs.folder.glob("*.summary.json"))) == 8


def test_ranks_with_no_job_id_each_have_their_own_run(job_of, logs):
    job_of(lambda rank: {"RANK": rank, "WORLD_SIZE": 4})
    assert sorted(ranks_in(logs).values()) == [[0], [1], [2], [3]]


@pytest.mark.parametrize("variables_of", [slurm, torchrun, by_hand])
def test_a_later_job_of_the_same_name_gets_a_new_run(job_of, logs, variables_of):
    job_of(variables_of)
    (older,) = logs.runs().values()
    contents = [file.read_bytes() for file in older]
    job_of(variables_of)
    assert list(ranks_in(logs).values()) == [[0, 1, 2, 3]] * 2
    assert [file.read_bytes() for file in older] == contents


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)], ids=["rising", "falling"])
@pytest.mark.parametrize(
    ("older", "later"),
    [(slurm, lambda rank: slurm(rank, step=1)), (torchrun, torchrun), (by_hand, by_hand)],
    ids=["srun", "torchrun", "by-hand"],
)
def test_a_later_job_does_not_fill_the_gaps_in_an_older_one(job_of, logs, older, later, order):
    job_of(older, ranks=[0, 1])
    (older_run,) = logs.runs()
    # As in any job in lockstep, all ranks have started before the first step ends.
    job_of(later, ranks=order, commands=("start", "train 10"))
    ranks = ranks_in(logs)
    assert ranks.pop(older_run) == [0, 1]
    assert list(ranks.values()) == [[0, 1, 2, 3]]


def test_any_rank_prints_its_failures(launch, tmp_path):
    (tmp_path / "file").touch()
    stderr = launch("auto", **slurm(3), STEPPROF_LOGDIR="file/logs").do("train 5").finish()
    (line,) = stderr.splitlines()
    assert line.startswith("stepprof: rank 3: cannot write to the log folder")


def test_auto_holds_the_same_steps_on_ranks_that_start_apart(launch, logs, xprof):
    for rank in range(4):
        # The early ranks spend their lead in the first all-reduce.
        launch("auto", **slurm(rank)).do(f"spike reduce {3000 - 1000 * rank}", "pace 10", "train 200").finish()
    (steps,) = logs.steps().values()
    ends = [Profile(file).steps[0] for file in logs.runs()["exp"]]
    assert len({round(step.begin_ms + step.ms, 3) for step in ends}) == 1
    assert xprof.overview(logs.runs()["exp"]).step_numbers == steps[1:-1]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)], ids=["rising", "falling"])
def test_the_page_names_the_rank_that_the_others_wait_for(launch, logs, xprof, order):
    for rank in order:
        launch("all", **slurm(rank)).do(*[f"spike {'load' if rank == 2 else 'reduce'} 10"] * 8).finish()
    banners = xprof.overview(logs.runs()["exp"]).banners
    assert (
        "rank 2 is the one that the others wait for. It works 19.0 ms a step (input 12.0 ms) and waits 1.00 ms; "
        "a typical rank works 9.00 ms a step (input 2.00 ms) and waits 11.0 ms."
    ) in banners
    # One for each rank would push the figures off the screen.
    assert banners.count('"All others"') == 1
