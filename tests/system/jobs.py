"""Jobs of the `actor` program in each kind of place, and what they leave behind."""
import functools
import os
import signal
import time
from pathlib import Path

import pytest
from harness import LIBRARY, RIGS, Report, need, program, run

CLUSTER = RIGS / "cluster"


@functools.cache
def _namespaces_work():
    return run(CLUSTER / "isolate", "true", status=None).returncode == 0


def need_namespaces():
    need("ip", "unshare")
    if not _namespaces_work():
        pytest.skip("this user may not create namespaces")


class Place:
    """A launcher and its nodes, named like "openmpi", "mpich-nodes" or "openmpi-slurm"."""

    def __init__(self, name):
        self.name = name
        self.mpi, _, self.kind = name.partition("-")
        self.ranks = 3 if self.kind else 2  # with nodes, the last rank is alone on the second
        self.actor = program("actor.c", self.mpi)
        self.rig = []
        if self.kind:
            need_namespaces()
            self.rig = [CLUSTER / ("multinode" if self.kind == "nodes" else "slurm")]
        if self.kind == "slurm":
            need("slurmctld", "slurmd", "srun", "munged")
            if os.geteuid() != 0:
                pytest.skip("Slurm's daemons need root")

    def launcher(self, ranks=True):
        if self.kind == "slurm":
            plugin = "pmix" if self.mpi == "openmpi" else "pmi2"
            return ["srun", "-K", "-N2", f"-n{self.ranks}", f"--mpi={plugin}"]
        hosts = ["--host" if self.mpi == "openmpi" else "-hosts", "node1:2,node2:1"]
        return [f"mpirun.{self.mpi}", *(hosts if self.kind else []),
                *(["-n", self.ranks] if ranks else [])]

    def bare(self, *steps):
        return [*self.rig, *self.launcher(), self.actor, *steps]

    def preloaded(self, output, *steps, only="*", binary=None, **settings):
        """The job with LD_PRELOAD in the ranks that match the shell pattern `only`."""
        variables = [f"LD_PRELOAD={LIBRARY}", f"JOBPROF_OUTPUT={output}",
                     *(f"{name}={value}" for name, value in settings.items())]
        script = ('case ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}} in '
                  f'{only}) exec env "$@";; esac; shift {len(variables)}; exec "$@"')
        return [*self.rig, *self.launcher(), "sh", "-c", script, "sh", *variables,
                binary or self.actor, *steps]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def wait_until_ready(folder, ranks):
    """The process ids of the ranks, once each has done the step `ready`."""
    files = [Path(folder) / f"ready.{rank}" for rank in range(ranks)]
    wait_for(lambda: all(file.exists() for file in files), "the ranks")
    return [int(file.read_text()) for file in files]


def processes(folder, name=None):
    """The live processes that were told to write a report into `folder`: those of one test."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if f"JOBPROF_OUTPUT={folder}/".encode() in (entry / "environ").read_bytes() \
                    and name in (None, (entry / "comm").read_text().strip()):
                found.append(int(entry.name))
        except OSError:
            pass
    return found


def send(pids, number):
    for pid in pids:
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            pass


def kill_at_once(pids):
    """As a batch system does that tracks a job by its cgroup."""
    send(pids, signal.SIGSTOP)
    send(pids, signal.SIGKILL)


def settled(folder, name="job.h5"):
    """The job's report, once none of its processes is left."""
    wait_for(lambda: not processes(folder), "the job's processes to end", 20)
    assert not [entry for entry in os.listdir("/dev/shm") if "jobprof" in entry]
    return Report(Path(folder) / name)


def results(folder):
    """The names of the reports and folders of parts."""
    return sorted(path.name for path in Path(folder).iterdir()
                  if ".h5" in path.name or "jobprof" in path.name)
