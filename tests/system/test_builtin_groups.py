"""The built-in groups: what they promise on every processor, and their values on simulated ones."""
import json
from pathlib import Path

import pytest

import simnode
from harness import JOBPROF, ROOT, mpirun, profile, program, run

BUILTIN = ROOT / "groups/builtin"
OVERVIEW = {
    "ipc": "", "clock": "MHz", "flops_dp": "GFLOP/s", "flops_sp": "GFLOP/s",
    "flops_any": "GFLOP/s", "vectorization_ratio": "%", "mem_bw": "GB/s", "cpu_power": "W",
    "mem_power": "W", "energy": "J", "mem_energy": "J", "arithmetic_intensity": "FLOP/B",
}


def test_every_file_is_sound():
    run(JOBPROF, "check", *sorted(BUILTIN.glob("*/*")))


def test_every_overview_shows_the_same_metrics():
    paths = sorted(BUILTIN.glob("*/overview.json"))
    assert len(paths) > 15
    for path in paths:
        section = json.loads(path.read_text())["likwid"]
        metrics = [metric for each in section["eventsets"] for metric in each["metrics"]]
        assert {metric["name"]: metric.get("unit", "") for metric
                in metrics + section["globalmetrics"] if metric["publish"]} == OVERVIEW, path


def test_no_name_hides_a_group_of_likwid():
    likwids = {path.stem.lower() for path in Path("/usr/share/likwid/perfgroups").glob("*/*")}
    if not likwids:
        pytest.skip("LIKWID's groups are not installed")
    assert not likwids & {path.stem.lower() for path in BUILTIN.glob("*/*")}


@pytest.mark.parametrize("model", simnode.CHANNELS)
def test_the_overview_gives_the_rate_table(tmp_path, model):
    """One rank, on CPU 0."""
    report = profile(tmp_path, *mpirun("openmpi", 1), "--bind-to", "core",
                     program("touch_pages.c"), 4, wrapper=simnode.wrapper(model),
                     options=("-g", "overview,cache_misses,branch_misses", "-i", 0.2))
    runtime = report["job"]["runtime_s"]
    double, single = (simnode.flops(0, precision) for precision in ("DOUBLE", "SINGLE"))
    traffic = simnode.memory_bytes(0, model)
    per_kilo_instruction = 1000 / simnode.instructions(0)
    expected = {
        "ipc": simnode.instructions(0) / simnode.cycles(0), "mem_bw": 1e-9 * traffic,
        "cpu_power": simnode.package_watts(0), "energy": simnode.package_watts(0) * runtime,
        "mem_power": simnode.dram_watts(0), "mem_energy": simnode.dram_watts(0) * runtime,
        "l1d_mpki": simnode.core_event(0x0151, 0) * per_kilo_instruction,
        "branch_miss_ratio": 100 * 0xC5 / 0xC4,
    }
    if model == "haswellEP":
        assert "Haswell" in report.metric("flops_dp")["unavailable"]
    else:
        expected |= {
            "flops_dp": 1e-9 * double, "flops_sp": 1e-9 * single,
            "flops_any": 1e-9 * (double + single),
            "arithmetic_intensity": (double + single) / traffic,
            "vectorization_ratio":
                100 * simnode.fp_instructions(0, "PACKED") / simnode.fp_instructions(0),
        }
    assert {name: report.metric(name)["job"] for name in expected} == pytest.approx(expected,
                                                                                    rel=0.01)
