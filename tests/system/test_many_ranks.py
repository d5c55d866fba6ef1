"""Real jobs with many ranks on several nodes, and a generated one large enough to stream."""
import h5py
import journals
import pytest
from harness import JOBPROF, Report, run
from jobs import Place, results


@pytest.mark.parametrize("per_node", [3, pytest.param(32, marks=pytest.mark.slow)])
def test_four_nodes_that_share_no_folder(per_node, tmp_path):
    """Ranks go round the nodes, so that no node has a block of them."""
    place, ranks = Place("openmpi-nodes"), 4 * per_node
    hosts = ",".join(f"node{n}:{per_node}" for n in range(1, 5))
    result = run(
        *place.rig,
        JOBPROF,
        "run",
        "-o",
        "out/job.h5",
        "mpirun.openmpi",
        "--host",
        hosts,
        "--map-by",
        "node",
        "-n",
        ranks,
        place.actor,
        "0:weigh",
        "barrier",
        f"{ranks - 1}:touch=32",
        "barrier",
        cwd=tmp_path,
        timeout=300,
        env={"NODE_PRIVATE": tmp_path / "out"},
    )
    print(result.stdout)
    assert int(result.stdout.split()[2]) < 64 * 1024
    assert [results(tmp_path / f"out.node{n}") for n in range(1, 5)] == [["job.h5"], [], [], []]
    report = Report(tmp_path / "out.node1/job.h5")
    assert (report["job"]["status"], report["job"]["nodes"]) == ("complete", 4)
    assert [
        (rank["rank"], rank["host"], rank["calls"]["MPI_Barrier"]["count"])
        for rank in report["ranks"]
    ] == [(rank, f"node{rank % 4 + 1}", 2) for rank in range(ranks)]
    assert max(report["ranks"], key=lambda rank: rank["max_rss_bytes"])["rank"] == ranks - 1


def test_no_row_is_lost_when_tables_are_written_in_pieces(tmp_path):
    job = journals.large_job(40)
    run(JOBPROF, "merge", job.write(tmp_path / "job.h5"))
    with h5py.File(tmp_path / "job.h5") as file:
        calls, names = file["mpi/calls"][:], list(file["mpi/functions"]["name"])
        assert file["mpi/calls"].maxshape == (None,)
        for name, (expected, _) in job.calls.items():
            found = calls[calls["function"] == names.index(name.encode())]
            assert (
                found[["rank", "count", "time_s"]].tolist()
                == expected[["rank", "count", "time_s"]].tolist()
            )
        assert len(file["timelines/rank"]) == 2 * len(job.ranks)
    assert (tmp_path / "job.h5").stat().st_size < 2000 * len(job.ranks)
