"""The simulated node of tests/rigs/simnode: how to run on it, and what its counters count."""
import functools
import re
import subprocess

import pytest

from harness import BUILD, mpirun, program

SIMNODE = BUILD / "tests/rigs/simnode/simnode"
REFERENCE_CYCLES = 2e9
CHANNELS = {"skylakeX": 6, "haswellEP": 8, "icelakeX": 8}

# umask * 256 + event, from Intel's event lists.
CODES = {
    "SCALAR_DOUBLE": 0x01C7, "SCALAR_SINGLE": 0x02C7,
    "128B_PACKED_DOUBLE": 0x04C7, "128B_PACKED_SINGLE": 0x08C7,
    "256B_PACKED_DOUBLE": 0x10C7, "256B_PACKED_SINGLE": 0x20C7,
    "512B_PACKED_DOUBLE": 0x40C7, "512B_PACKED_SINGLE": 0x80C7,
}
CAS_CODES = {"skylakeX": (0x0304, 0x0C04), "haswellEP": (0x0304, 0x0C04),
             "icelakeX": (0x0F04, 0x3004)}


@functools.cache
def _obstacle():
    if not SIMNODE.exists():
        return "the simulated node was not built: it needs likwid.h and x86-64"
    trial = subprocess.run([SIMNODE, "-t", "1x1x1", "skylakeX", "--", "true"], text=True,
                           capture_output=True)
    return trial.returncode and f"the simulated node does not start: {trial.stderr.strip()}"


def wrapper(model="skylakeX", *options):
    """The words to put before a command; joined by blanks, the cluster rig's NODE_WRAPPER."""
    if _obstacle():
        pytest.skip(_obstacle())
    return [str(word) for word in (SIMNODE, *options, model, "--")]


# The rate table. Each function gives a count per second, or watts.

def instructions(cpu):
    return 1e9 * (cpu + 1)


def cycles(cpu):
    return 2e9 + 1e8 * cpu


def core_event(code, cpu):
    return 1e4 * code * (cpu + 1)


def box_events(code, socket, boxes):
    """The sum over a socket's first `boxes` boxes."""
    return sum(1e4 * code * (socket + 1) * (box + 1) for box in range(boxes))


def package_watts(socket):
    return 100 + 20 * socket


def dram_watts(socket):
    return 10 + 5 * socket


def fp_instructions(cpu, kind=""):
    """The floating-point instructions with `kind`, such as "PACKED", in their event's name."""
    return sum(core_event(code, cpu) for name, code in CODES.items() if kind in name)


def flops(cpu, precision):
    """`precision` is "DOUBLE" or "SINGLE"."""
    bits = {"DOUBLE": 64, "SINGLE": 32}[precision]
    return fp_instructions(cpu, f"SCALAR_{precision}") + sum(
        width / bits * fp_instructions(cpu, f"{width}B_PACKED_{precision}")
        for width in (128, 256, 512))


def memory_bytes(socket, model="skylakeX", channels=None):
    return 64 * box_events(sum(CAS_CODES[model]), socket, channels or CHANNELS[model])


# Jobs for the simulated node. Each lasts as long as a shell command that runs on it.

def until(condition):
    """A shell command that waits for `condition`, and ends the script if that takes 20 s."""
    return (f"{{ n=0; until {condition}; do n=$((n+1)); [ $n -lt 400 ] || exit 1; sleep 0.05; "
            "done; }")


def once_counting(cpu=""):
    return until(f"simhw busy | grep -q '^cpu {cpu}'")


COUNT_A_WHILE = f"{once_counting()}; sleep 0.8"


def job(cpus, command=COUNT_A_WHILE, *arguments):
    """One rank on each of `cpus`, which are numbers or lists like "0+1"; or that many, unbound."""
    binary = program("host_command.c", "mpich", "-fopenmp")
    if isinstance(cpus, int):
        return [*mpirun("mpich", cpus), binary, command, *arguments]
    return [*mpirun("mpich", len(cpus)), "-bind-to", "user:" + ",".join(map(str, cpus)), binary,
            command, *arguments]


def near(report, expected):
    """Within 1 %, unless the machine was so loaded that the report itself states a wider bound."""
    stated = re.findall(r"may be off by up to (\d+) %", str(report["notes"]))
    return pytest.approx(expected, rel=max([1, *map(int, stated)]) / 100)


def assert_rates(report, name, scope, expected, group=None, host=None):
    """The metric has values for exactly the ids of `expected`, and each is near."""
    reason = report.metric(name, group)["unavailable"]
    assert reason is None, f"{name}: {reason}"
    values = report.values(name, scope, group, host)
    assert values == near(report, expected), f"{name}: {values}, not {expected}"
