"""What the tests of MPI calls share: the programs of tests/programs/calls, and their facts."""
import collections
import functools
import os
import re

import harness

PROGRAMS = harness.ROOT / "tests/programs/calls"
# tests/other-mpis.sh names more.
MPIS = os.environ.get("JOBPROF_TEST_MPIS", "").split() or harness.MPIS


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
