"""A report, or the parts of one, written by any release opens whole.

tests/formats/N holds one run in format version N: its report, and its parts as they were mid-run.
It had two simulated Skylake nodes, each with ranks on CPUs 0 and 4, and examples/collectors.json.
Rank 1 slept for 2.5 s between two barriers. These files never change.
"""
import pytest
import simnode as sim
from harness import JOBPROF, ROOT, Report, run

RUNS = sorted((ROOT / "tests/formats").glob("*/*.h5*"))


@pytest.mark.parametrize("path", RUNS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_it_opens_whole(path):
    report, killed = Report(path), path.suffix == ".parts"
    assert report["job"]["status"] == ("partial" if killed else "complete")
    assert [(rank["host"], rank["hwthreads"]) for rank in report["ranks"]] == [
        (host, [cpu]) for host in ("node1", "node2") for cpu in (0, 4)
    ]
    assert report["ranks"][0]["calls"]["MPI_Barrier"]["count"] == 2
    assert report["ranks"][0]["current_call"] == ("MPI_Barrier" if killed else None)
    assert report["job"]["efficiency"]["load_balance"] == pytest.approx(0.25, abs=0.01)
    watts = {socket: sim.package_watts(socket) for socket in (0, 1)}
    assert report.values("cpu_power", "socket", host="node2") == pytest.approx(watts, rel=0.01)
    assert report.metric("cpu_power")["timeline"]["points"][10] == pytest.approx(440, rel=0.02)
    ipc = {cpu: sim.instructions(cpu) / sim.cycles(cpu) for cpu in (0, 4)}
    assert report.values("ipc", "hwthread", host="node1") == pytest.approx(ipc, rel=0.01)
    assert "440 " in run(JOBPROF, "report", "--metric", "watts=PWR_PKG_ENERGY/time", path).stdout
    for command in (["report", "--all"], ["export", "-f", "html"], ["export", "-f", "csv"]):
        assert "MPI_Barrier" in run(JOBPROF, *command, path).stdout
