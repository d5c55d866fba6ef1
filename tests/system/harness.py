"""What the system tests share: the build under test, launchers, and reports as JSON."""
import functools
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOBPROF_BUILD", ROOT / "build")).resolve()
JOBPROF = BUILD / "bin/jobprof"
LIBRARY = BUILD / "lib/libjobprof.so"
RIGS = ROOT / "tests/rigs"
MPIS = ("openmpi", "mpich")

ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("JOBPROF_")} | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    # Probing for network hardware would cost each launch 0.2 s.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}


def start(*command, cwd=None, env=None, **options):
    """Starts a command in a process group of its own. `env` adds to the environment."""
    return subprocess.Popen(
        [str(word) for word in command], cwd=cwd, stdin=subprocess.DEVNULL,
        env=ENVIRONMENT | {k: str(v) for k, v in (env or {}).items()},
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace",
        start_new_session=True, **options)


def finish(process, timeout=120, status=0):
    """Waits for a started command. `status=None` accepts any exit status."""
    try:
        out, err = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        pytest.fail(f"still running after {timeout} s: {process.args}")
    assert status in (None, process.returncode), f"{process.args}\n{out}\n{err}"
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run(*command, timeout=120, status=0, **options):
    return finish(start(*command, **options), timeout, status)


def need(*programs):
    for program in programs:
        if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin"):
            pytest.skip(f"{program} is not installed")


def sample(name):
    """One of other people's files, which the project does not carry."""
    path = Path(os.environ.get("JOBPROF_SAMPLES", ROOT.parent / "shared/samples")) / name
    if not path.exists():
        pytest.skip(f"{name} is not in the folder of third-party samples (JOBPROF_SAMPLES)")
    return path


@functools.cache
def program(source, mpi="openmpi", *flags):
    """Compiles a file of tests/programs, or any other by its path, for one MPI."""
    path = ROOT / "tests/programs" / source
    compiler = {".c": "mpicc", ".cpp": "mpicxx"}.get(path.suffix, "mpif90") + "." + mpi
    need(compiler)
    folder = BUILD / "tests/programs" / "".join((mpi, *flags)).replace("/", "_")
    folder.mkdir(parents=True, exist_ok=True)
    binary = folder / path.stem
    if not binary.exists() or binary.stat().st_mtime < path.stat().st_mtime:
        draft = folder / f"{path.stem}.{os.getpid()}"
        run(compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}", path, "-o", draft,
            *flags, "-lm", cwd=folder)
        draft.rename(binary)
    return binary


def mpirun(mpi, ranks):
    need(f"mpirun.{mpi}")
    return [f"mpirun.{mpi}", "-n", ranks]


class Report(dict):
    """The JSON export of a report."""

    def __init__(self, path):
        super().__init__(json.loads(run(JOBPROF, "export", "--format", "json", path).stdout))
        self.path = Path(path)

    def metric(self, name, group=None):
        found = [m for m in self["metrics"] if m["name"] == name and group in (None, m["group"])]
        assert len(found) == 1, f"{name} among {[m['name'] for m in self['metrics']]}"
        return found[0]

    def values(self, name, scope, group=None, host=None):
        """{id: value} of a metric at one scope."""
        return {v["id"]: v["value"] for v in self.metric(name, group)["values"]
                if v["scope"] == scope and host in (None, v["host"])}


def profile(folder, *command, options=(), wrapper=(), **run_options):
    """Runs `command` under `jobprof run`, inside `wrapper` if given, and reads its report."""
    path = Path(folder) / f"job{len(list(Path(folder).glob('job*.h5')))}.h5"
    result = run(*wrapper, JOBPROF, "run", "-o", path, *options, "--", *command, cwd=folder,
                 **run_options)
    report = Report(path)
    report.result = result
    return report
