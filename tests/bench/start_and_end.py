#!/usr/bin/python3
"""What jobprof adds to an empty MPI job, and to the start of a process that never calls MPI.

Bare and preloaded runs alternate, with the launchers' defaults, and their medians are compared.
"""
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from harness import LIBRARY, MPIS, program  # noqa: E402


def medians(command, rounds):
    bare = dict(
        os.environ,
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        JOBPROF_QUIET="1",
    )
    environments = [bare, bare | {"LD_PRELOAD": str(LIBRARY)}]
    seconds = [[], []]
    for _ in range(rounds):
        for environment, times in zip(environments, seconds):
            begun = time.perf_counter()
            assert os.waitpid(os.posix_spawnp(command[0], command, environment), 0)[1] == 0
            times.append(time.perf_counter() - begun)
    return [1000 * statistics.median(times) for times in seconds]


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for mpi in MPIS:
            bare, profiled = medians([f"mpirun.{mpi}", "-n", "2", str(program("actor.c", mpi))], 40)
            print(
                f"Empty job of 2 ranks, {mpi}: {bare:.1f} ms bare, {profiled:.1f} ms with jobprof, "
                f"{profiled / bare:.3f} times"
            )
        sizes = [path.stat().st_size for path in Path().glob("*.h5")]
        assert len(sizes) == 80
        print(f"Its report: {max(sizes) / 1000:.0f} kB")
        bare, preloaded = medians(["/bin/true"], 2000)
        print(f"/bin/true: {bare:.3f} ms bare, {preloaded - bare:.3f} ms more with the preload")


if __name__ == "__main__":
    main()
