"""Compares the real XProf's rows with the readings that own_clock.h prints."""

from itertools import pairwise


def start_to_start(facts: list[dict]) -> list[dict]:
    """The same steps, each lasting until the next one begins."""
    return [fact | {"step": fact["step"][:2] + later["step"][:2]} for fact, later in pairwise(facts)]


def assert_within_2_percent(ms: float, readings: list[float]) -> None:
    before, begin, end, after = readings
    assert 0.98 * (end - begin) <= ms <= 1.02 * (after - before), (ms, end - begin, after - before)


def assert_page_matches(viewer, file, facts: list[dict]) -> None:
    """The overview has a row for each step, with its time and its input."""
    overview = viewer.overview(file)
    shown = facts[1:-1] if viewer.version == "2.24" else facts
    assert len(facts) > 5
    assert overview.step_numbers == [fact["n"] for fact in shown]
    for row, fact in zip(overview.steps, shown, strict=True):
        parts = [value for column, value in row.items() if column.endswith("TimeMs") and column != "stepTimeMs"]
        assert_within_2_percent(sum(parts), fact["step"])
        assert_within_2_percent(row["infeedTimeMs"], fact["input"])
