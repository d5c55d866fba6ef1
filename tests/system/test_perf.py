"""The perf source from the job to the report. tests/unit/test_perf.c has the exact counts."""
import os
from pathlib import Path

import pytest

from harness import mpirun, profile, program
from test_perf_encoding import add_pmu


def need_paranoid(level):
    path = Path("/proc/sys/kernel/perf_event_paranoid")
    if not path.exists() or os.geteuid() != 0 and int(path.read_text()) > level:
        pytest.skip(f"needs root, or kernel.perf_event_paranoid at {level} or less")


def touch_pages(folder, events, metrics, **options):
    (folder / "mine.txt").write_text(f"EVENTSET\n{events}\nMETRICS\n{metrics}\n")
    return profile(folder, *mpirun("openmpi", 2), program("touch_pages.c"), 0.8,
                   options=("--counters", "perf", "-i", 60, "-g", "mine.txt"), **options)


def test_a_thread_from_before_mpi_init_is_counted_for_its_rank(tmp_path):
    """Rank 0 ends long before rank 1, and before any scheduled sample."""
    need_paranoid(2)
    report = touch_pages(tmp_path, "SW0 PAGE_FAULTS\nPMC0 NO_SUCH_EVENT",
                         "faults SW0\nother PMC0")
    faults = dict(map(int, line.split()) for line in report.result.stdout.splitlines())
    # Counting begins a moment after MPI_Init, and the job's pace is only as even as the machine's.
    assert report.values("faults", "rank", "mine") == pytest.approx(faults, rel=0.05)
    assert report.metric("faults", "mine")["job"] == pytest.approx(sum(faults.values()), rel=0.05)
    other = report.metric("other", "mine")
    assert other["job"] is None and ("PMU" in other["unavailable"]
                                     or "NO_SUCH_EVENT" in other["unavailable"])


def test_a_socket_counts_once_and_an_absent_channel_adds_nothing(tmp_path):
    """The made-up PMUs lead to the kernel's CPU clock, which counts 1e9 a second."""
    need_paranoid(0)
    devices = tmp_path / "root/sys/bus/event_source/devices"
    clock = {"type": 1, "format/event": "config:0-7"}
    cpus = sorted(os.sched_getaffinity(0))
    sockets = {Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id").read_text():
               str(cpu) for cpu in cpus}
    add_pmu(devices, "power", clock | {"events/energy-pkg": "event=0",
                                       "events/energy-pkg.scale": 5e-8}, ",".join(sockets.values()))
    for box in (0, 2):
        add_pmu(devices, f"uncore_imc_{box}", clock | {"events/cas_count_read": "event=0"},
                ",".join(sockets.values()))
    report = touch_pages(
        tmp_path, "PWR0 PWR_PKG_ENERGY\nPWR3 PWR_DRAM_ENERGY\n"
        + "".join(f"MBOX{box}C0 CAS_COUNT_RD\n" for box in range(3)),
        "watts PWR0/time\ndram PWR3/time\nreads (MBOX0C0+MBOX1C0+MBOX2C0)/time",
        env={"JOBPROF_SYSROOT": tmp_path / "root"})
    for name, rate in (("watts", 50), ("reads", 2e9)):
        values = list(report.values(name, "socket", "mine").values())
        assert values and values == pytest.approx([rate] * len(values), rel=0.05)
    assert "energy-ram" in report.metric("dram", "mine")["unavailable"]
