"""Which hardware threads are measured, on nodes that are larger and odder than the real one."""
import pytest

import simnode as sim
from harness import mpirun, profile, program
from simnode import COUNT_A_WHILE, assert_rates, job, near, wrapper


@pytest.fixture
def measure(tmp_path):
    path = tmp_path / "work.txt"
    path.write_text("SHORT work\n\nEVENTSET\nFIXC0 INSTR_RETIRED_ANY\nMBOX0C0 CAS_COUNT_RD\n\n"
                    "METRICS\nwork FIXC0/time\nreads MBOX0C0/time\n")

    def run(command, *node_options, options=(), **more):
        return profile(tmp_path, *command, wrapper=wrapper("skylakeX", *node_options),
                       options=("-g", path, "-i", 0.2, "--counters", "likwid", *options), **more)
    return run


def assert_placed(report, ranks, sockets):
    assert [rank["hwthreads"] for rank in report["ranks"]] == ranks
    cpus = {cpu for rank in ranks for cpu in rank}
    assert_rates(report, "work", "hwthread", {c: sim.instructions(c) for c in cpus})
    assert_rates(report, "reads", "socket", {s: sim.box_events(0x0304, s, 1) for s in sockets})
    assert report.metric("work")["job"] == near(report, sum(map(sim.instructions, cpus)))


def test_smt_siblings_add_up_to_their_core(measure):
    """CPUs n and n + 4 share a core; socket 1 has CPUs 2, 3, 6 and 7."""
    report = measure(job(["0+4", 2, 7]), "-t", "2x2x2")
    assert_placed(report, [[0, 4], [2], [7]], [0, 1])
    both = sim.instructions(0) + sim.instructions(4)
    assert_rates(report, "work", "core", {0: both, 2: sim.instructions(2), 3: sim.instructions(7)})
    assert_rates(report, "work", "rank", {0: both, 1: sim.instructions(2), 2: sim.instructions(7)})


def test_unbound_ranks_get_the_node_and_no_values_of_their_own(measure):
    """Two CPUs are offline, at the end of the range, where LIKWID does not mind."""
    report = measure(job(2), "-o", "6,7")
    assert_placed(report, [list(range(6))] * 2, [0, 1])
    assert report.values("work", "rank") == {}


def test_a_cpuset_bounds_unbound_ranks(measure):
    assert_placed(measure(job(2), "-s", "5,7"), [[5, 7]] * 2, [1])


def test_openmp_threads_that_are_bound_within_their_rank(measure):
    openmp = {"OMP_NUM_THREADS": 3, "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "passive"}
    report = measure(job(["0+1+2", "4+5+6"], COUNT_A_WHILE, "threads"), env=openmp)
    assert_placed(report, [[0, 1, 2], [4, 5, 6]], [0, 1])


@pytest.mark.parametrize("start", [2, [0, 1]], ids=["unbound", "bound elsewhere"])
def test_ranks_that_bind_themselves_after_mpi_init(measure, start):
    report = measure(job(start, f"{sim.once_counting(6)}; sleep 1", "bind", 3, 6))
    assert_placed(report, [[3], [6]], [0, 1])


def test_pinning_by_jobprof_under_open_mpi(measure):
    binary = program("host_command.c", "openmpi", "-fopenmp")
    report = measure([*mpirun("openmpi", 2), "--bind-to", "none", binary, COUNT_A_WHILE],
                     options=("--pin", "socket"))
    assert_placed(report, [[0, 1, 2, 3], [4, 5, 6, 7]], [0, 1])


def test_a_gap_in_the_cpu_numbers_gives_right_threads_and_no_wrong_counts(measure):
    report = measure(job(2, "sleep 0.4"), "-o", "2")
    assert [rank["hwthreads"] for rank in report["ranks"]] == [[0, 1, 3, 4, 5, 6, 7]] * 2
    assert "CPU 2 is offline" in report.metric("reads")["unavailable"]
