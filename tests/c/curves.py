"""The points of a count or a value."""

from harness.profiles import Profile


def curve(profile: Profile, name: str) -> list[float]:
    points = [event for event in profile.host.named(name) if "kind" not in event.stats]
    return [value for point in points for value in point.stats.values()]
