"""Open MPI's launcher, kept to this machine and gentle with its few cores."""

import shutil

import pytest

MPIRUN = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
OPTIONS = (
    *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", 150),
    *("--mca", "mpi_yield_when_idle", 1, "--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
    *("--mca", "btl_vader_single_copy_mechanism", "none", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "plm", "isolated"),
)

needs_mpirun = pytest.mark.skipif(MPIRUN is None, reason="Open MPI is not installed")


def start_mpirun(run, *arguments, **variables):
    # Launchers that share a session folder can remove it under each other.
    return run.start(MPIRUN, *OPTIONS, "--mca", "orte_tmpdir_base", run.folder, *arguments, **variables)
