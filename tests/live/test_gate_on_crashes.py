"""The gate does not pass a job that crashed or was killed, however little that job left in its log folder."""

import shutil
import signal

import pytest

from jobs.driver import wait_until

SIGNALS = [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL, signal.SIGTERM]


def die(job, ending=signal.SIGSEGV) -> None:
    job.process.send_signal(ending)
    assert job.process.wait() == -ending


def gate(run, *paths, code: int):
    outcome = run("stepprof", "diff", *paths, "--fail-above", "5%", code=code)
    assert ("PASS" in outcome.stdout) == (code == 0)
    assert code == 0 or "unfinished" in outcome.stderr
    return outcome.stderr


@pytest.mark.parametrize("ending", SIGNALS, ids=lambda ending: ending.name)
@pytest.mark.parametrize("steps", ["auto", "5:45", "manual"])
def test_a_job_that_died_fails_on_either_side(run, launch, steps, ending):
    launch(steps, STEPPROF_LOGDIR="a").do("train 50").finish()
    job = launch(steps, STEPPROF_LOGDIR="b").do("train 50")
    wait_until(lambda: (run.folder / "b/exp.summary.json").exists())
    die(job, ending)
    gate(run, "a", "a", code=0)
    assert 'the job "exp" in b' in gate(run, "a", "b", code=2)
    gate(run, "b", "a", code=2)
    gate(run, "a", "--vs", "a", "b/exp.summary.json", code=2)


def test_so_does_one_that_died_before_its_first_summary(run, launch):
    launch("5:45", STEPPROF_LOGDIR="a").do("train 50").finish()
    job = launch("5:45", STEPPROF_LOGDIR="b").do("train 50")
    job.await_message("40 steps")
    die(job)
    # On a slow machine the job may have had the time to write one.
    (run.folder / "b/exp.summary.json").unlink(missing_ok=True)
    shutil.make_archive(run.folder / "packed", "gztar", run.folder / "b")
    for path in ("b", "b/plugins/profile/exp", "packed.tar.gz"):
        assert "has no summary" in gate(run, "a", path, code=2)


def test_an_open_capture_gives_it_away_even_when_copied_alone(run, launch, logs):
    launch("auto", STEPPROF_LOGDIR="a").do("train 50").finish()
    job = launch("auto")
    wait_until(lambda: len(logs.steps_so_far("exp")) > 10, lambda: job.do("train 1"))
    die(job)
    assert "still open" in gate(run, "a", shutil.copy(logs.runs()["exp"][0], run.folder), code=2)


@pytest.mark.parametrize("repeats", [[], ["--vs"]], ids=["alone", "repeats"])
def test_a_finished_job_in_the_same_folder_does_not_stand_in_for_it(run, launch, repeats):
    for folder in "ab":
        launch("5:45", STEPPROF_LOGDIR=folder).do("train 50").finish()
    job = launch("500:545", STEPPROF_LOGDIR="b").do("train 50")
    wait_until((run.folder / "b/.stepprof/exp_2/rank0").exists)
    die(job)
    assert '"exp_2"' in gate(run, "a", *repeats, "b", code=2)
    gate(run, "a", *repeats, "b/plugins/profile/exp", code=0)


def test_one_rank_of_several_is_enough(run, launch):
    for folder in "ab":
        ranks = [launch("5:45", STEPPROF_LOGDIR=folder, RANK=n, WORLD_SIZE=3).do("train 50") for n in range(3)]
        if folder == "b":
            wait_until(lambda: len(list(run.folder.glob("b/plugins/profile/exp/*.pb"))) == 3)
            wait_until((run.folder / "b/exp.rank2.summary.json").exists)
            die(ranks.pop())
        for rank in ranks:
            rank.finish()
    gate(run, "a", "a", code=0)
    assert "rank 2 of the job" in gate(run, "a", "b", code=2)
    (run.folder / "b/exp.rank2.summary.json").unlink()
    assert "rank 2 of the job" in gate(run, "a", "b", code=2)
    # Tools that collect a build's files often leave hidden folders out.
    shutil.rmtree(run.folder / "b/.stepprof")
    assert "rank2.xplane.pb" in gate(run, "a", "b", code=2)
