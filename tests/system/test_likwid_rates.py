"""What the likwid source reports on the simulated node, against the node's table of rates."""
import functools
import re

import pytest

import simnode as sim
from harness import JOBPROF, MPIS, RIGS, ROOT, Report, mpirun, need, profile, program, run, sample
from simnode import assert_rates, job, near, wrapper

SITE = ROOT / "examples/collectors.json"
FIXED = "FIXC0 INSTR_RETIRED_ANY\nFIXC1 CPU_CLK_UNHALTED_CORE\nFIXC2 CPU_CLK_UNHALTED_REF\n"


def measure(folder, command, *options, node=("skylakeX",), **more):
    return profile(folder, *command, options=("-i", "0.2", *options), wrapper=wrapper(*node),
                   **more)


def group(folder, name, events, metrics):
    path = folder / f"{name}.txt"
    path.write_text(f"SHORT {name}\n\nEVENTSET\n{events.strip()}\n\nMETRICS\n{metrics.strip()}\n")
    return path


@functools.cache
def base_mhz():
    """The rate of the time stamp counter, as LIKWID measures it."""
    topology = run(*wrapper(), "likwid-topology", "--clock").stdout
    return 1e3 * float(re.search(r"CPU clock:\s*([\d.]+) GHz", topology)[1])


def total(rate, cpus, *arguments):
    return sum(rate(cpu, *arguments) for cpu in cpus)


def core_metrics(cpus, dp_weight):
    dp, sp = (total(sim.flops, cpus, precision) / 1e9 for precision in ("DOUBLE", "SINGLE"))
    return {"ipc": total(sim.instructions, cpus) / total(sim.cycles, cpus),
            "clock": total(sim.cycles, cpus) / len(cpus) / sim.REFERENCE_CYCLES * base_mhz(),
            "flops_dp": dp, "flops_sp": sp, "flops_any": dp_weight * dp + sp,
            "vectorization_ratio": 100 * total(sim.fp_instructions, cpus, "PACKED")
            / total(sim.fp_instructions, cpus)}


def socket_metrics(socket, model):
    return {"mem_bw": sim.memory_bytes(socket, model) / 1e9,
            "cpu_power": sim.package_watts(socket), "mem_power": sim.dram_watts(socket)}


def by_socket(cpus):
    return {s: [c for c in cpus if c // 4 == s] for s in {c // 4 for c in cpus}}


def assert_node(report, cpus, model="skylakeX", dp_weight=2, host=None, nodes=1, without=()):
    """The well-known metrics at every scope, for one rank on each of `cpus` of each node."""
    sockets = by_socket(cpus)
    for name, value in core_metrics(cpus, dp_weight).items():
        if name in without:
            continue
        assert_rates(report, name, "hwthread",
                     {c: core_metrics([c], dp_weight)[name] for c in cpus}, host=host)
        assert_rates(report, name, "socket",
                     {s: core_metrics(on, dp_weight)[name] for s, on in sockets.items()}, host=host)
        assert report.metric(name)["job"] == near(
            report, core_metrics(cpus * nodes, dp_weight)[name]), name
    for name in socket_metrics(0, model):
        expected = {s: socket_metrics(s, model)[name] for s in sockets}
        assert_rates(report, name, "socket", expected, host=host)
        assert report.values(name, "hwthread") == {}
        assert report.metric(name)["job"] == near(report, nodes * sum(expected.values()))
        # Single intervals are less exact than their sum, but none may lack a socket.
        points = [p for p in report.metric(name)["timeline"]["points"][:-3] if p is not None]
        assert points == pytest.approx([report.metric(name)["job"]] * len(points), rel=0.25)


def test_the_agent_does_not_keep_the_events_of_other_processors(tmp_path):
    report = measure(tmp_path, job([0, 4]), "-c", SITE)
    assert report.metric("ipc")["job"] == near(report, core_metrics([0, 4], 2)["ipc"])
    assert 2**20 < report["job"]["agent_rss_bytes"] < 20 * 2**20


def test_site_configuration_in_a_job_that_is_shorter_than_the_interval(tmp_path):
    """Four ranks on one socket and two on the other. The next test has one on each."""
    cpus = [0, 1, 2, 3, 5, 7]
    assert_node(measure(tmp_path, job(cpus), "-c", SITE, "-i", 60), cpus)


@pytest.mark.parametrize("mpi", MPIS)
def test_two_nodes_that_share_no_output_folder(tmp_path, mpi):
    need("ip")
    out = tmp_path / "out"
    out.mkdir()
    placing = {"openmpi": ["--host", "node1:2,node2:2", "--map-by", "socket", "--bind-to", "core"],
               "mpich": ["-hosts", "node1:2,node2:2", "-bind-to", "user:0,4"]}[mpi]
    # Only rank 0 can wait for its node's counters, so the other node gets some more time.
    run(RIGS / "cluster/multinode", *wrapper(), JOBPROF, "run", "-o", out / "job.h5", "-c", SITE,
        "--", *mpirun(mpi, 4), *placing, program("host_command.c", mpi, "-fopenmp"),
        f"{sim.COUNT_A_WHILE}; sleep 0.4", cwd=tmp_path,
        env={"NODE_WRAPPER": " ".join(wrapper()), "NODE_PRIVATE": out})
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("out*/*")] == [
        "out.node1/job.h5"]
    report = Report(tmp_path / "out.node1/job.h5")
    assert (report["job"]["status"], report["job"]["nodes"]) == ("complete", 2)
    for host in ("node1", "node2"):
        assert_node(report, [0, 4], host=host, nodes=2)


def test_sample_configuration_whose_paths_do_not_exist(tmp_path):
    cpus = [0, 1, 4, 5]
    report = measure(tmp_path, job(cpus), "-c", sample("collectors.skx.json"))
    assert_node(report, cpus)
    assert "/apps/likwid/system/lib/liblikwid.so" in str(report["notes"])


@pytest.mark.parametrize("model", ["skylakeX", "icelakeX", "haswellEP"])
def test_overview_with_no_settings(tmp_path, model):
    cpus = [2, 5]
    report = profile(tmp_path, *job(cpus, f"{sim.once_counting()}; sleep 1.2"),
                     wrapper=wrapper(model))
    # Haswell has no events that count floating-point operations.
    flops = ("flops_dp", "flops_sp", "flops_any", "vectorization_ratio")
    uncounted = flops if model == "haswellEP" else ()
    assert_node(report, cpus, model, dp_weight=1, without=uncounted)
    for name in uncounted:
        assert report.metric(name)["job"] is None and report.metric(name)["unavailable"]
    assert report.metric("energy")["job"] == near(report, 220 * report["job"]["runtime_s"])


def test_sample_group_on_ice_lake(tmp_path):
    cpus = [0, 3, 5]
    report = measure(tmp_path, job(cpus), "-g", sample("groups/ICX/FLOPS_DP.txt"),
                     node=["icelakeX"])
    units = {"hwthread": {c: [c] for c in cpus}, "core": {c: [c] for c in cpus},
             "rank": {r: [c] for r, c in enumerate(cpus)}, "socket": by_socket(cpus),
             "node": {0: cpus}}
    for scope, members in units.items():
        assert_rates(report, "DP", scope,
                     {i: total(sim.flops, on, "DOUBLE") / 1e6 for i, on in members.items()})
        assert_rates(report, "CPI", scope,
                     {i: 1 / core_metrics(on, 1)["ipc"] for i, on in members.items()})
        assert_rates(report, "Clock", scope,
                     {i: core_metrics(on, 1)["clock"] for i, on in members.items()})


@pytest.mark.parametrize("whose", ["samples", "installed"])
def test_three_groups_take_turns_on_haswell(tmp_path, whose):
    cpus = [0, 1, 6]
    if whose == "samples":
        names = [str(sample(f"groups/haswellEP/{name}.txt")) for name in ("NUMA", "L2", "CBOX")]
    else:
        events = "".join(f"BBOX{n}C0 REQUESTS_READS_REMOTE\nBBOX{n}C1 REQUESTS_WRITES_REMOTE\n"
                         for n in (0, 1))
        formula = "64E-6*(BBOX0C0+BBOX0C1+BBOX1C0+BBOX1C1)/time"
        remote = group(tmp_path, "remote", events, f"Remote bandwidth {formula}")
        names = [str(remote), "L2", "CBOX"]
    report = measure(tmp_path, job(cpus, f"{sim.once_counting()}; sleep 1.2"),
                     "-g", ",".join(names), node=["haswellEP"])
    sockets = by_socket(cpus)
    assert_rates(report, "L2 bandwidth", "hwthread",
                 {c: 64e-6 * sim.core_event(0x0151 + 0x10F0 + 0x0280, c) for c in cpus})
    assert_rates(report, "Remote bandwidth", "socket",
                 {s: 64e-6 * sim.box_events(0x0201 + 0x0801, s, 2) for s in sockets})
    misses = {s: sim.box_events(0x0137, s, 18) for s in sockets}
    name = "LLC misses per instruction"
    assert_rates(report, name, "socket",
                 {s: misses[s] / total(sim.instructions, on) for s, on in sockets.items()})
    assert report.values(name, "hwthread") == {}
    assert report.metric(name)["job"] == near(
        report, sum(misses.values()) / total(sim.instructions, cpus))
    written = {"samples": "LL2", "installed": "LLC"}[whose] + " data written to MEM"
    assert_rates(report, written, "socket",
                 {s: 64e-6 * sim.box_events(0x1134, s, 18) * report["job"]["runtime_s"]
                  for s in sockets})


def test_what_likwid_drops_is_unavailable_but_a_missing_box_adds_nothing(tmp_path):
    channels = [f"MBOX{n}C0" for n in range(7)]
    boxes = [f"CBOX{n}C1" for n in range(4)]
    uncore = group(tmp_path, "uncore", FIXED + "\n".join(
        [f"{c} CAS_COUNT_RD" for c in channels] + [f"{b} LLC_VICTIMS_M_LOCAL" for b in boxes]
        + ["MBOX0C7 CAS_COUNT_RD", "MBOX5C1 CAS_COUNT_WR"]), f"""
reads ({'+'.join(channels)})/time
victims ({'+'.join(boxes)})/time
no_such_counter MBOX0C7/time
no_sibling MBOX5C1/time
""")
    core = group(tmp_path, "core", """
NOWHERE0 INSTR_RETIRED_ANY
FIXC0 INSTR_RETIRED_ANY
PMC0 NO_SUCH_EVENT
PMC1:STATE=0x1 L1D_REPLACEMENT
PMC2 L1D_REPLACEMENT
PMC3 L1D_REPLACEMENT
PMC4 L1D_REPLACEMENT
PWR0 L1D_REPLACEMENT
""", """
good (FIXC0+PMC2)/time
undefined NOWHERE0
unknown PMC0+PMC2
option PMC1:STATE=0x1
tsx PMC3
smt PMC4
misplaced PWR0
""")
    report = measure(tmp_path, job([1, 2]), "-g", f"{uncore},{core}",
                     node=["skylakeX", "-t", "2x2x2", "-c", 4, "-b", 3, "-f", "rtm"])
    assert_rates(report, "reads", "socket", {s: sim.box_events(0x0304, s, 4) for s in (0, 1)})
    assert_rates(report, "victims", "socket", {s: sim.box_events(0x2137, s, 3) for s in (0, 1)})
    assert "MBOX4" in str(report["notes"]) and "CBOX3" in str(report["notes"])
    assert_rates(report, "good", "hwthread",
                 {c: sim.instructions(c) + sim.core_event(0x0151, c) for c in (1, 2)})
    for name, reason in {"no_such_counter": "no such counter", "no_sibling": "does not have",
                         "undefined": "no such counter", "unknown": "no such event",
                         "option": "option", "tsx": "TSX", "smt": "SMT",
                         "misplaced": "cannot use this counter"}.items():
        metric = report.metric(name)
        assert reason in metric["unavailable"] and metric["job"] is None, name


def test_a_cache_box_filter_is_kept_or_refused(tmp_path):
    path = group(tmp_path, "filters", """
CBOX0C0:STATE=0x3 LLC_LOOKUP_DATA_READ
CBOX0C1 LLC_VICTIMS_M_LOCAL
CBOX1C0:STATE=0x3 LLC_LOOKUP_DATA_READ
CBOX1C1:STATE=0x4 LLC_LOOKUP_DATA_READ
""", "kept CBOX0C0:STATE=0x3/time\nrefused CBOX1C1:STATE=0x4/time")
    busy = tmp_path / "busy"
    wait = sim.until("simhw busy | grep -q CBOX")
    report = measure(tmp_path, job([5], f"{wait}; sleep 0.5; simhw busy >{busy}"), "-g", path)
    assert_rates(report, "kept", "socket", {1: 3 * sim.box_events(0x0334, 1, 1)})
    assert "filter" in report.metric("refused")["unavailable"]
    assert "cpu" not in busy.read_text(), "no core counter was asked for"


def test_a_frequency_of_cycles_over_time_is_a_mean_over_many_threads(tmp_path):
    path = group(tmp_path, "arm", FIXED, "Clock [MHz] 1.E-06*FIXC1/time")
    report = measure(tmp_path, job(2), "-g", path, "--counters", "likwid",
                     node=["icelakeX", "-t", "2x16x2"])
    assert_rates(report, "Clock", "hwthread", {c: sim.cycles(c) / 1e6 for c in range(64)})
    assert report.metric("Clock")["job"] == near(
        report, total(sim.cycles, range(64)) / 64e6)


def test_energy_across_wraps_with_an_interval_of_an_hour(tmp_path):
    """Socket 1's counter wraps every 2185 s."""
    path = group(tmp_path, "energy", "FIXC0 INSTR_RETIRED_ANY\nPWR0 PWR_PKG_ENERGY", "used PWR0")
    script = f"{sim.once_counting()}; sleep 0.3;" + "simhw tick 600; sleep 0.2;" * 9 + "sleep 0.3"
    report = profile(tmp_path, *job([4], script), options=("-g", path, "-i", 3600),
                     wrapper=wrapper("skylakeX", "-m"))
    # The node's clock stood still while the source started, but the report cannot know that.
    used = report.metric("used")
    assert used["job"] * used["coverage"] == near(report, 5400 * sim.package_watts(1))
