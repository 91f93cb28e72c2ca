import pytest

from jobs.driver import Job, Logs


@pytest.fixture
def logs(tmp_path):
    return Logs(tmp_path / "stepprof-logs")


@pytest.fixture
def launch(tmp_path):
    """launch(steps, **variables) starts a scripted job. Its run is called "exp" unless STEPPROF_RUN says otherwise."""
    started = []

    def start(steps: str, **variables) -> Job:
        started.append(Job(tmp_path, {"STEPPROF_STEPS": steps, "STEPPROF_RUN": "exp"} | variables))
        return started[-1]

    yield start
    for job in started:
        job.kill()
