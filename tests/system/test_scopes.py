"""The rules by which counts become metrics, on generated journals whose rates are known."""
import h5py
import numpy as np
import pytest
from harness import JOBPROF, Report, run
from journals import RUNNING, Job, Source
from pytest import approx


class Counted(Job):
    """One set of the events A and B. Each node has a list of (event, scope, id, rate, coverage)."""

    def __init__(self, counts, metrics, **shape):
        super().__init__(nodes=len(counts), runtime=100.0, **shape)
        self.counts = counts
        self.plan = {
            "sets": [
                {
                    "group": "g",
                    "events": [["A", "EVENT_A"], ["B", "EVENT_B"]],
                    "metrics": [
                        {
                            "group": "g",
                            "name": name,
                            "unit": "",
                            "formula": formula,
                            "publish": True,
                            "averaged": name == "mean",
                            "invalid_to_zero": name == "zeroed",
                        }
                        for name, formula in metrics.items()
                    ],
                }
            ],
            "globals": [],
            "files": [],
            "notes": [],
        }

    def counters(self, node, hwthreads):
        source = Source(self, "perf")
        for number, event in enumerate("AB"):
            source.measure(event, "", "event", set=0, event=number, unavailable=f"{event} is busy")
            for name, scope, unit, rate, *coverage in self.counts[node]:
                if name == event:
                    source.put(scope, [unit], rate, coverage=(coverage or [1])[0])
        return source


def evaluate(job, folder):
    return Report(job.write(folder / "job.h5"))


def on(scope, event, *rates, coverage=1):
    return [(event, scope, unit, rate, coverage) for unit, rate in enumerate(rates)]


def test_counts_are_added_before_they_are_divided(tmp_path):
    nodes = [
        on("hwthread", "A", 1, 9) + on("hwthread", "B", 1, 3),
        on("hwthread", "A", 8, 2) + on("hwthread", "B", 2, 4),
    ]
    report = evaluate(
        Counted(
            nodes, {"ratio": "A/B", "rate": "A/time", "mean": "A/time"}, ranks_per_node=2, sockets=1
        ),
        tmp_path,
    )
    assert report.values("ratio", "rank") == approx({0: 1, 1: 3, 2: 4, 3: 0.5})
    assert report.values("ratio", "socket", host="n0000") == approx({0: 10 / 4})
    assert [report.metric(name)["job"] for name in ("ratio", "rate", "mean")] == approx(
        [20 / 10, 20, 20 / 4]
    )


def test_a_multiplexed_count_is_scaled_and_says_so(tmp_path):
    job = Counted([on("hwthread", "A", 3, 5, coverage=0.25)], {"total": "A"}, ranks_per_node=2)
    metric = evaluate(job, tmp_path).metric("total")
    assert (metric["job"], metric["coverage"]) == approx((800, 0.25))


def test_a_socket_counts_once_and_has_no_values_below_it(tmp_path):
    job = Counted(
        [on("socket", "A", 60, 999) + on("hwthread", "B", 1, 2, 3)],
        {"per_b": "A/B", "b": "B/time"},
        ranks_per_node=3,
        cores=8,
    )
    report = evaluate(job, tmp_path)
    metric = report.metric("per_b")
    assert {(v["scope"], v["value"], v["shared"]) for v in metric["values"]} == {
        ("node", 10, True),
        ("socket", 10, True),
    }
    assert metric["shared"] and not report.metric("b")["shared"]


def test_ranks_that_share_cpus_get_no_values_from_them(tmp_path):
    job = Counted([on("hwthread", "A", 1, 2, 4, 8)], {"rate": "A/time"}, ranks_per_node=3, cores=4)
    job.cpus = ["0-1", "1", "2-3"]
    report = evaluate(job, tmp_path)
    assert report.values("rate", "rank") == approx({2: 12})
    assert report.values("rate", "socket") == approx({0: 3, 1: 12})


def test_a_ranks_own_counts_go_only_to_units_that_hold_it_whole(tmp_path):
    job = Counted(
        [on("rank", "A", 1, 2, 4, 8)], {"rate": "A/time"}, ranks_per_node=4, cores=6, sockets=3
    )
    job.cpus = ["0", "0", "1", "3-4"]
    report = evaluate(job, tmp_path)
    assert report.values("rate", "rank") == approx({0: 1, 1: 2, 2: 4, 3: 8})
    assert report.values("rate", "hwthread") == approx({0: 3, 1: 4})
    assert report.values("rate", "socket") == approx({0: 7})
    assert report.metric("rate")["job"] == approx(15)


def test_one_source_takes_over_from_another(tmp_path):
    counts = on("hwthread", "A", 10, 10, coverage=0.2) + on("rank", "A", 20, 20, coverage=0.6)
    metric = evaluate(Counted([counts], {"rate": "A/time"}, ranks_per_node=2), tmp_path).metric(
        "rate"
    )
    assert (metric["job"], metric["coverage"]) == approx((2 * (10 * 0.2 + 20 * 0.6) / 0.8, 0.8))


def test_a_missing_count_is_not_zero(tmp_path):
    nodes = [
        on("hwthread", "A", 1, 1) + on("hwthread", "B", 1, 1),
        on("hwthread", "A", 1, 1) + on("hwthread", "B", 1),
    ]
    report = evaluate(
        Counted(nodes, {"a": "A/time", "zeroed": "A+B"}, ranks_per_node=2, sockets=1), tmp_path
    )
    metric = report.metric("zeroed")
    assert (
        metric["job"] is None
        and "on 1 of 2 nodes" in metric["unavailable"]
        and "B is busy" in metric["unavailable"]
    )
    assert report.values("zeroed", "rank") == approx({0: 200, 1: 200, 2: 200})
    assert report.metric("a")["job"] == approx(4)


def test_invalid_to_zero_is_shown_and_stays_out_of_the_statistics(tmp_path):
    job = Counted(
        [on("hwthread", "A", 0, 6) + on("hwthread", "B", 0, 2)],
        {"plain": "A/B", "zeroed": "A/B"},
        ranks_per_node=2,
    )
    report = evaluate(job, tmp_path)
    assert report.values("plain", "rank") == {0: None, 1: 3}
    assert report.values("zeroed", "rank") == {0: 0, 1: 3}
    run(JOBPROF, "merge", report.path)
    with h5py.File(tmp_path / "job.h5") as file:
        row = next(row for row in file["metrics"] if row["name"] == b"zeroed")
        assert (row["min"], row["mean"]) == (3, 3)


def test_nodes_with_different_processors(tmp_path):
    """Their rates add up; a ratio of different events does not."""
    counts = on("hwthread", "A", 4, 4) + on("hwthread", "B", 2, 2)
    first = Counted(
        [counts] * 2, {"flops": "A/time", "ratio": "A/B", "only_here": "B"}, ranks_per_node=2
    )
    second = Counted([counts] * 2, {"flops": "8*B/time", "ratio": "B/A"}, ranks_per_node=2)
    parts = first.write(tmp_path / "job.h5")
    sorted(parts.iterdir())[1].write_bytes(second.journal(1))
    report = Report(parts)
    assert report.metric("flops")["job"] == approx(8 + 32)
    assert report.values("ratio", "rank") == approx({0: 2, 1: 2, 2: 0.5, 3: 0.5})
    for name in ("ratio", "only_here"):
        assert report.metric(name)["job"] is None and "nodes" in report.metric(name)["unavailable"]


def test_the_efficiencies(tmp_path):
    job = Job(ranks_per_node=4, runtime=100.0)
    job.call("MPI_Allreduce", count=1, seconds=np.array([10, 40, 40, 70]))
    assert evaluate(job, tmp_path)["job"]["efficiency"] == approx(
        {"parallel": 0.6, "load_balance": 60 / 90, "communication": 0.9}
    )


@pytest.mark.parametrize("skew_s", [0, 3600])
def test_timelines_line_up_whatever_the_clocks_and_steps_are(skew_s, tmp_path):
    """The second node's clock is off, and it ended early enough to have a finer step."""

    def second_half_of_first_40_s(job):
        return lambda progress: 1.0 * (
            (progress * job.runtime >= 19.99) & (progress * job.runtime < 39.99)
        )

    long, short = Job(nodes=2, runtime=80.0), Job(nodes=2, runtime=40.0)
    short.start_time += skew_s
    for job in (long, short):
        job.shape = second_half_of_first_40_s(job)
    parts = long.write(tmp_path / "job.h5")
    sorted(parts.iterdir())[1].write_bytes(short.journal(1))
    timeline = Report(parts).metric("cpu_power")["timeline"]
    assert timeline["step_s"] == approx(0.8)
    assert timeline["points"] == approx([0] * 25 + [4 * 150] * 25 + [0] * 50, rel=1e-3)


def test_a_node_whose_last_journal_is_older_does_not_lower_the_jobs_rates(tmp_path):
    recent, older = Job(nodes=2, runtime=4.0), Job(nodes=2, runtime=3.2)
    for job in (recent, older):
        job.ranks["state"] = RUNNING
    parts = recent.write(tmp_path / "job.h5")
    sorted(parts.iterdir())[1].write_bytes(older.journal(1))
    report = Report(parts)
    power = report.metric("cpu_power")
    assert power["job"] == approx(4 * 150)
    assert power["timeline"]["points"][:32] == approx([4 * 150] * 32, rel=1e-3)
    assert not any(power["timeline"]["points"][32:])
    assert report["job"]["efficiency"]["load_balance"] == approx(1)
