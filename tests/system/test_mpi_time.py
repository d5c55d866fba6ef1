"""Time in MPI calls, against programs that time every call themselves."""
import pytest

from calls import MPIS, profile_calls, worst_error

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
def test_a_known_imbalance(tmp_path, mpi):
    assert_within_2_percent(tmp_path, mpi, 2, "imbalance")


@pytest.mark.parametrize("kind, mpi", [("wait", MPIS[0]), ("poll", MPIS[-1])])
@pytest.mark.parametrize("workload", ["one-long", "many-long"])
def test_long_calls_among_short_ones(tmp_path, mpi, workload, kind):
    assert_within_2_percent(tmp_path, mpi, 1, workload, kind)


@each_mpi
def test_threads_that_overlap_count_once_for_the_rank(tmp_path, mpi):
    assert_within_2_percent(tmp_path, mpi, 1, "overlap")
