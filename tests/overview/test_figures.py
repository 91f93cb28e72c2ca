from harness.profiles import Profile


def test_every_step_is_listed(run, viewers):
    outcome = run("loops", "known_sleeps")
    assert Profile(outcome.profile).step_numbers == list(range(12))
    for viewer in viewers:
        assert set(viewer.overview(outcome.profile).step_numbers) >= set(range(1, 11))
