"""What the tests of MPI calls share: the programs of tests/programs/calls, and their facts."""
import collections
import functools
import os
import re

import harness

PROGRAMS = harness.ROOT / "tests/programs/calls"
# tests/other-mpis.sh names more.
MPIS = os.environ.get("JOBPROF_TEST_MPIS", "").split() or harness.MPIS

# Of language.c, by hand: (count, bytes) on each rank.
LANGUAGE = {
    "MPI_Iprobe": (50000, 0), "MPI_Irecv": (30000, 960000), "MPI_Send": (30000, 720000),
    "MPI_Wait": (30001, 0), "MPI_Alltoallv": (2, 64), "MPI_Allgather": (1, 40),
    "MPI_Allreduce": (1, 16), "MPI_Bcast": (1, 48), "MPI_Sendrecv": (1, 48),
    "MPI_Send_init": (1, 0), "MPI_Start": (1, 72), "MPI_Recv": (1, 72), "MPI_Request_free": (1, 0),
    "MPI_File_open": (1, 0), "MPI_File_write_at": (1, 80), "MPI_File_close": (1, 0),
    "MPI_Barrier": (1, 0),
}


@functools.cache
def declares(mpi, function):
    harness.need(f"mpicc.{mpi}")
    header = harness.run(f"mpicc.{mpi}", "-E", PROGRAMS / "facts.h").stdout
    return bool(re.search(rf"\b{function}\b", header))


def profile_calls(folder, mpi, ranks, source, *arguments, flags=()):
    binary = harness.program(PROGRAMS / source, mpi, *flags)
    report = harness.profile(folder, *harness.mpirun(mpi, ranks), binary, *arguments)
    assert len(report["ranks"]) == ranks
    return report


def facts(folder, rank):
    """{function: {"count" or "bytes" or "seconds": value}}, as a rank has stated them."""
    stated = collections.defaultdict(collections.Counter)
    for line in (folder / f"facts.{rank}").read_text().splitlines():
        key, value = line.split()
        name, field = key.split(".")
        stated[name][field] += float(value)
    return stated


def counts(rank):
    return {name: (call["count"], call["bytes"]) for name, call in rank["calls"].items()}


def assert_equal(found, expected):
    wrong = {name: (found.get(name), expected.get(name)) for name in found | expected
             if found.get(name) != expected.get(name)}
    assert not wrong, f"found and expected: {wrong}"


def assert_as_stated(folder, report):
    for rank in report["ranks"]:
        stated = facts(folder, rank["rank"])
        assert_equal(counts(rank), {name: (f["count"], f["bytes"]) for name, f in stated.items()})
        assert 0 < rank["mpi_s"] <= rank["runtime_s"]


def assert_language(folder, report):
    for rank in 0, 1:
        assert_equal(counts(report["ranks"][rank]), LANGUAGE)
    assert (folder / "a file").stat().st_size == 160


def worst_error(folder, report):
    """Of the times that timing.c has measured, as a share of the run time."""
    errors = []
    for rank in report["ranks"]:
        stated = {name: f["seconds"] for name, f in facts(folder, rank["rank"]).items()}
        in_mpi = stated.pop("rank", sum(stated.values()))
        errors.append((rank["mpi_s"] - in_mpi) / rank["runtime_s"])
        errors += [(call["time_s"] - stated[name]) / rank["runtime_s"]
                   for name, call in rank["calls"].items()]
    return max(errors, key=abs)
