"""slow:3x keeps the steps that nobody scheduled."""

import pytest


def slow_steps_in(logs) -> list[int]:
    return sorted(int(run.removeprefix("exp_slow")) for run in logs.runs())


def test_one_step_in_100000_is_found_with_its_cause_among_milder_spikes(launch, logs, viewers):
    job = launch("slow:3x")
    for thousand in range(100):
        if thousand == 73:
            spike = "backward 90"
        elif thousand % 10 == 5:
            spike = "checkpoint 2000"
        else:
            # From 2x to 5.9x, so that all ten places are taken before the worst comes, and are fought for after it.
            spike = f"load {10 + thousand * 7 % 40}"
        job.do("train 500", f"spike {spike}", "train 499")
    stderr = job.finish()

    finding = (
        'step 73500 took 100 ms, 10.0x the running median of 10.0 ms: scope "backward" grew from 4.00 ms to 94.0 ms'
    )
    assert f"{finding}. Saved as run exp_slow73500." in stderr
    kept = slow_steps_in(logs)
    assert len(kept) == 10
    assert not [step for step in kept if step % 10000 == 5500]
    for viewer in viewers:
        overview = viewer.overview(logs.runs()["exp_slow73500"])
        assert overview.step_numbers == [*range(73498, 73503)]
        assert overview.step_ms == (4 * 10 + 100) / 5
        assert finding in overview.banners
    assert [scope.ms for scope in logs.profile("exp_slow73500").host.named("backward")] == [4, 4, 94, 4, 4]
    summary = logs.summary("exp")
    assert (summary["steps"], summary["slowest_step"], summary["step_ms"]["slowest"]) == (100000, 73500, 100)


def test_a_checkpoint_marked_as_an_aside_is_not_slow(launch, logs):
    job = launch("slow:3x").do("train 20", "spike checkpoint 5000", "train 20")
    job.do("enter checkpoint", "pass 5000", "leave", "train 20", "spike forward 19.9", "train 5").finish()
    assert logs.runs() == {}
    assert logs.summary("exp")["steps"] == 67


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ("load", 'scope "load" grew from 2.00 ms to 22.0 ms'),
        ("reduce", 'scope "reduce" grew from 1.00 ms to 21.0 ms'),
        ("unscoped", "time outside any scope grew from 0 ns to 20.0 ms"),
    ],
)
def test_the_cause_is_named_for_a_step_of_exactly_three_times_the_median(launch, logs, part, cause):
    stderr = launch("slow:3x").do("train 20", f"spike {part} 20", "train 20").finish()
    assert cause in stderr
    assert cause in logs.profile("exp_slow20").banners


def test_ten_are_kept_and_then_a_slower_one_replaces_the_mildest(launch, logs):
    job = launch("slow:3x")
    for extra_ms in (50, 40, 25, 60, 30, 45, 55, 65, 70, 75):
        job.do("train 9", f"spike forward {extra_ms}")
    job.do("train 9").await_message("Saved as run exp_slow99.")
    assert slow_steps_in(logs) == [*range(9, 100, 10)]
    job.do("spike forward 24", "train 9", "spike forward 26", "train 9").finish()
    assert slow_steps_in(logs) == [9, 19, *range(39, 100, 10), 119]
    assert len(list(logs.folder.glob("plugins/profile/*"))) == 10


def test_neighbours_share_a_capture_with_two_steps_on_each_side(launch, logs):
    launch("slow:3x").do("train 20", "spike load 30", "train 1", "spike forward 50", "train 20").finish()
    assert logs.steps() == {"exp_slow22": [*range(18, 25)]}


def test_the_median_follows_a_job_that_slows_down_for_good(launch, logs):
    launch("slow:3x").do("train 200", "pace 4", "train 500", "spike forward 30", "train 5").finish()
    *at_the_change, later = slow_steps_in(logs)
    assert 1 <= len(at_the_change) <= 2
    assert all(200 <= step < 270 for step in at_the_change)
    assert later == 700
    assert "4.0x the running median of 40.0 ms" in logs.profile("exp_slow700").banners


def test_a_slow_last_step_is_saved_at_exit(launch, logs):
    launch("slow:3x").do("train 20", "spike load 30").finish()
    assert logs.steps() == {"exp_slow20": [18, 19, 20]}


def test_a_slow_step_is_one_ranks_own_run(launch, logs):
    for rank in (0, 1):
        launch("slow:3x", STEPPROF_RANK=rank).do("train 20", "spike load 30", "train 5").finish()
    assert {run: len(files) for run, files in logs.runs().items()} == {"exp_slow20_rank0": 1, "exp_slow20_rank1": 1}
