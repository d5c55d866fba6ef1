"""Time in MPI calls, against programs that time every call themselves."""
import pytest

from calls import MPIS, facts, profile_calls

each_mpi = pytest.mark.parametrize("mpi", MPIS)


def worst_error(folder, report):
    """As a share of the run time."""
    errors = []
    for rank in report["ranks"]:
        stated = {name: f["seconds"] for name, f in facts(folder, rank["rank"]).items()}
        in_mpi = stated.pop("rank", sum(stated.values()))
        errors.append((rank["mpi_s"] - in_mpi) / rank["runtime_s"])
        errors += [(call["time_s"] - stated[name]) / rank["runtime_s"]
                   for name, call in rank["calls"].items()]
    return max(errors, key=abs)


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
