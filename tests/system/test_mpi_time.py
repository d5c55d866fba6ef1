"""Time in MPI calls, against programs that time every call themselves."""
import pytest

from calls import MPIS, PROGRAMS, assert_as_stated, profile_calls, worst_error
from harness import mpirun, profile, program

each_mpi = pytest.mark.parametrize("mpi", MPIS)


def assert_within_2_percent(folder, mpi, ranks, *arguments):
    """Sampling gets noisy on a machine that keeps the agent waiting, but a bias would remain."""
    errors = []
    for _ in range(5):
        report = profile_calls(folder, mpi, ranks, "timing.c", *arguments)
        errors.append(worst_error(folder, report))
        print(f"{' '.join(arguments)} under {mpi}: {errors[-1]:+.2%}")
        if abs(sum(errors) / len(errors)) < 0.02:
            return
    pytest.fail(f"off by {errors} of the run time")


@each_mpi
def test_a_polling_loop(tmp_path, mpi):
    assert_within_2_percent(tmp_path, mpi, 1, "polling", "poll")


@each_mpi
def test_work_after_a_run_of_polls_is_no_mpi_time(tmp_path, mpi):
    assert_within_2_percent(tmp_path, mpi, 1, "quiet", "poll")


@each_mpi
def test_a_known_imbalance(tmp_path, mpi):
    assert_within_2_percent(tmp_path, mpi, 2, "imbalance")


@pytest.mark.parametrize("kind, mpi", [("wait", MPIS[0]), ("poll", MPIS[-1])])
@pytest.mark.parametrize("workload", ["one-long", "many-long", "long-after-pause"])
def test_long_calls_among_short_ones(tmp_path, mpi, workload, kind):
    assert_within_2_percent(tmp_path, mpi, 1, workload, kind)


@each_mpi
def test_threads_that_overlap_count_once_for_the_rank(tmp_path, mpi):
    assert_within_2_percent(tmp_path, mpi, 1, "overlap")


def test_a_rank_that_is_killed_in_a_hot_function_shows_that_call(tmp_path):
    binary = program(PROGRAMS / "timing.c", MPIS[-1])
    rank, = profile(tmp_path, *mpirun(MPIS[-1], 1), binary, "killed", status=None)["ranks"]
    assert rank["current_call"] == "MPI_Wait"
    assert 0.2 < rank["calls"]["MPI_Wait"]["time_s"] < rank["runtime_s"] - 0.2


@each_mpi
def test_an_exception_ends_the_call_that_it_leaves(tmp_path, mpi):
    report = profile_calls(tmp_path, mpi, 1, "exception.cpp")
    assert_as_stated(tmp_path, report)
    rank, = report["ranks"]
    assert rank["mpi_s"] < rank["runtime_s"] - 0.19
