"""The codes that the perf source would open, against LIKWID's, and the built-in groups' events.

No PMU is needed: libpfm4 is told which processor to assume, and sysfs is made up.
"""
import functools
import json
import re
from pathlib import Path

import pytest

import simnode
from harness import BUILD, ROOT, need, run, sample

BUILTIN = ROOT / "groups/builtin"
LIKWID_GROUPS = Path("/usr/share/likwid/perfgroups")
HARDWARE, RAW = 0, 4
KERNELS_BITS = 0x530000  # user, kernel, interrupt and enable

# The simulator's model: LIKWID's architecture, and libpfm4's PMU.
SIMULATED = {"haswellEP": ("haswellEP", "hsw_ep"), "skylakeX": ("skylakeX", "skx"),
             "icelakeX": ("ICX", "icx")}
# Intel's architectural events, which the kernel programs for its portable ones.
ARCHITECTURAL = {0: 0x3C, 1: 0xC0, 4: 0xC4, 5: 0xC5}

INTEL_BOX = {"format/event": "config:0-7", "format/umask": "config:8-15"}


def add_pmu(devices, name, files, cpumask="0,4"):
    """Returns the new PMU's type."""
    number = 20 + len(list(devices.glob("*")))
    for file, text in ({"type": number} | ({"cpumask": cpumask} if cpumask else {})
                       | files).items():
        (devices / name / file).parent.mkdir(parents=True, exist_ok=True)
        (devices / name / file).write_text(f"{text}\n")
    return number


def add_channels(devices, numbers, read=0x03, write=0x0C):
    return [add_pmu(devices, f"uncore_imc_{number}", INTEL_BOX | {
        "events/cas_count_read": f"event=0x04,umask={read:#04x}",
        "events/cas_count_write": f"event=0x04,umask={write:#04x}"}) for number in numbers]


def add_energy(devices):
    return add_pmu(devices, "power", {
        "format/event": "config:0-7", "events/energy-pkg": "event=0x02",
        "events/energy-ram": "event=0x03",
        "events/energy-pkg.scale": "2.3283064365386962890625e-10",
        "events/energy-ram.scale": "2.3283064365386962890625e-10"})


def add_intel_server(devices, model):
    add_channels(devices, range(8), *(code >> 8 for code in simnode.CAS_CODES[model]))
    for box in range(28):
        add_pmu(devices, f"uncore_{'cbox' if model == 'haswellEP' else 'cha'}_{box}",
                INTEL_BOX | {"format/filter_state": "config1:17-23"})
    for box in range(2):
        add_pmu(devices, f"uncore_ha_{box}", INTEL_BOX)
    add_energy(devices)


def encode(devices, architecture, pmu, *events):
    """One answer for each "COUNTER EVENT". libpfm4 cannot be forced to a box."""
    boxes = any("BOX" in event for event in events)
    env = {"LIBPFM_ENCODE_INACTIVE": 1} if boxes else {"LIBPFM_FORCE_PMU": pmu}
    assert not boxes or not any(event.startswith("PMC") for event in events)
    return json.loads(run(BUILD / "tests/perf-encode", devices, architecture,
                          *(word for event in events for word in event.split()),
                          env=env).stdout)


def encode_all(devices, architecture, pmu, events):
    """{event: answer}"""
    answers = {}
    for of_boxes in (False, True):
        some = [event for event in events if ("BOX" in event) == of_boxes]
        answers |= zip(some, encode(devices, architecture, pmu, *some))
    return answers


def selector(answer):
    part = answer["parts"][0]
    return ARCHITECTURAL[part["config"]] if part["type"] == HARDWARE else part["config"]


def event_sets(path):
    """Each set of a group as a list of "COUNTER EVENT"."""
    if path.suffix == ".json":
        return [[f"{counter} {name}" for counter, name in each["events"].items()]
                for each in json.loads(path.read_text())["likwid"]["eventsets"]]
    lines = re.search(r"^EVENTSET *\n(.*?)\n *\n", path.read_text(), re.S | re.M)[1]
    return [[" ".join(line.split()) for line in lines.splitlines()]]


def programmed(tmp_path, model, events):
    """{counter: selector} as the real liblikwid leaves them while it measures `events`."""
    need("likwid-perfctr")
    spec = ",".join("{1}:{0}".format(*event.split()) for event in events)
    # likwid-perfctr starts its program before it has programmed the counters.
    selectors = sum(not event.startswith(("FIXC", "PWR")) for event in events)
    script = tmp_path / "list-selectors"
    script.write_text(f'until [ "$(simhw busy | grep -cv FIXC)" -ge {selectors} ]\n'
                      "do sleep 0.02; done; simhw busy\n")
    out = run(*simnode.wrapper(model, "-t", "1x4x1"), "likwid-perfctr", "-c", "0", "-g", spec,
              "sh", script).stdout
    return {counter: int(value, 16) for counter, value
            in re.findall(r"^(?:cpu|socket) 0 (PMC\d|\wBOX\d+C\d) (0x\w+)$", out, re.M)}


@functools.cache
def likwid_table(model):
    """{event: (the counters that take it, umask * 256 + event)}"""
    need("likwid-perfctr")
    out = run(*simnode.wrapper(model), "likwid-perfctr", "-e").stdout
    return {name: (counters, int(umask, 16) << 8 | int(event, 16)) for name, event, umask, counters
            in reversed(re.findall(r"^(\w+), (0x\w+), (0x\w+), ([\w|]+)", out, re.M))}


@pytest.mark.parametrize("model, events", [
    ("haswellEP", ["PMC0 L1D_REPLACEMENT", "PMC1:EDGEDETECT ICACHE_MISSES",
                   "PMC2 CYCLE_ACTIVITY_STALLS_L1D_PENDING", "PMC3 UOPS_ISSUED_STALL_CYCLES",
                   "CBOX0C0 LLC_VICTIMS_M", "CBOX1C1:STATE=0x1 LLC_LOOKUP_ANY",
                   "BBOX0C0 REQUESTS_READS_LOCAL", "BBOX1C3 REQUESTS_WRITES_REMOTE",
                   "MBOX0C0 CAS_COUNT_RD", "MBOX7C1 CAS_COUNT_WR"]),
    ("skylakeX", ["PMC0 FP_ARITH_INST_RETIRED_512B_PACKED_DOUBLE", "PMC1 UOPS_RETIRED_USED_CYCLES",
                  "PMC2:invert:threshold=1a UOPS_ISSUED_ANY", "PMC3 BR_MISP_RETIRED_ALL_BRANCHES",
                  "CBOX0C0 LLC_VICTIMS_M_STATE", "MBOX5C0 CAS_COUNT_RD"]),
    ("icelakeX", event_sets(BUILTIN / "ICX/overview.json")[0]),
])
def test_codes_are_those_that_liblikwid_programs(tmp_path, model, events):
    add_intel_server(tmp_path, model)
    registers = programmed(tmp_path, model, events)
    answers = encode_all(tmp_path, *SIMULATED[model], events)
    for event in (event for event in events if not event.startswith(("FIXC", "PWR"))):
        register = registers[re.match(r"\w+", event)[0]]
        assert hex(selector(answers[event])) == hex(register & ~KERNELS_BITS), event


@pytest.mark.parametrize("model", SIMULATED)
def test_no_event_of_likwids_table_gets_another_code(tmp_path, model):
    add_intel_server(tmp_path, model)
    table = likwid_table(model)
    units = {"PMC": "PMC0", "CBOX": "CBOX0C0", "BBOX": "BBOX0C0", "MBOX": "MBOX0C0"}
    events = [f"{counter} {name}" for name, (counters, _) in table.items()
              for unit, counter in units.items() if counters.startswith(unit)]
    codes = {event.split()[1]: selector(answer) & 0xFFFF for event, answer
             in encode_all(tmp_path, *SIMULATED[model], events).items() if "parts" in answer}
    assert len(codes) > 200
    if model == "icelakeX":
        # An architectural event, so Intel's manual settles it. LIKWID has 0x012e.
        assert codes.pop("LONGEST_LAT_CACHE_MISS") == 0x412E
    assert codes == {name: table[name][1] for name in codes}


ARCHITECTURES = {"haswell": "hsw", "haswellEP": "hsw_ep", "broadwell": "bdw",
                 "broadwellEP": "bdw_ep", "skylake": "skl", "skylakeX": "skx", "CLX": "clx",
                 "ICL": "icl", "ICX": "icx", "zen2": "amd64_fam17h_zen2",
                 "zen3": "amd64_fam19h_zen3"}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_core_events_of_likwids_groups_are_all_known(tmp_path, architecture):
    paths = sorted((LIKWID_GROUPS / architecture).glob("*.txt"))
    if not paths:
        pytest.skip("LIKWID's groups are not installed")
    events = sorted({event for path in paths for event in event_sets(path)[0]
                     if event.startswith(("PMC", "FIXC")) and "MERGE" not in event})
    answers = encode_all(tmp_path, architecture, ARCHITECTURES[architecture], events)
    refused = {event.split()[1] for event, answer in answers.items() if "refused" in answer}
    assert len(answers) > 20 and not refused


@pytest.mark.parametrize("name, model", [("haswellEP/CBOX", "haswellEP"),
                                         ("haswellEP/L2", "haswellEP"),
                                         ("haswellEP/NUMA", "haswellEP"),
                                         ("ICX/FLOPS_DP", "icelakeX")])
def test_the_sample_groups_run_through_perf(tmp_path, name, model):
    add_intel_server(tmp_path, model)
    answers = encode_all(tmp_path, *SIMULATED[model], event_sets(sample(f"groups/{name}.txt"))[0])
    assert [event for event, answer in answers.items() if not answer.get("parts")] == []


# Where libpfm4 does not recognise the processor, it is left with the kernel's portable events.
FAMILIES = {
    "haswell": ("hsw", "intel"), "haswellEP": ("hsw_ep", "intel"), "broadwell": ("bdw", "intel"),
    "broadwellEP": ("bdw_ep", "intel"), "skylake": ("skl", "broadwell", "intel"),
    "skylakeX": ("skx", "intel"),
    "ICL": ("icl", "intel"), "TGL": ("icl", "ICL", "intel"), "RKL": ("icl", "ICL", "intel"),
    "ICX": ("icx", "intel"), "SPR": ("spr", "intel"), "EMR": ("perf", "SPR", "intel"),
    "zen2": ("perf", "amd"), "zen3": ("perf", "zen2", "amd"), "zen4": ("perf", "amd"),
    "zen5": ("perf", "zen4", "amd"), "generic": ("perf",),
}


@pytest.mark.parametrize("architecture", FAMILIES)
def test_every_event_of_the_built_in_groups_has_a_code(tmp_path, architecture):
    pmu, *more_folders = FAMILIES[architecture]
    add_intel_server(tmp_path, "skylakeX")
    add_pmu(tmp_path, "uncore_imc", {"format/event": "config:0-7",
                                     "events/data_reads": "event=0x01",
                                     "events/data_writes": "event=0x02"})
    add_pmu(tmp_path, "amd_df", {})
    add_pmu(tmp_path, "amd_umc_0", {"format/event": "config:0-7", "format/rdwrmask": "config:8-9"})
    paths = [path for folder in (architecture, *more_folders)
             for path in (BUILTIN / folder).glob("*")
             if (architecture, folder, path.stem) != ("zen5", "zen4", "overview")]
    events = {event for path in paths for each in event_sets(path)
              for event in each if "MERGE" not in event}
    answers = encode_all(tmp_path, architecture, pmu, sorted(events))
    assert len(answers) > 5
    assert {event: answer for event, answer in answers.items() if "refused" in answer} == {}


def test_emerald_rapids_has_the_codes_of_sapphire_rapids(tmp_path):
    events = [event for name in ("SPR/overview.json", "intel/cache_misses.txt")
              for event in event_sets(BUILTIN / name)[0] if event.startswith("PMC")]
    assert encode(tmp_path, "EMR", "perf", *events) == encode(tmp_path, "SPR", "spr", *events)


@pytest.mark.parametrize("architecture, pmu, ours, libpfms", [
    ("zen2", "amd64_fam17h_zen2", "RETIRED_SSE_AVX_FLOPS_ALL", "RETIRED_SSE_AVX_FLOPS_ANY"),
    ("zen3", "amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS_ALL", "RETIRED_SSE_AVX_FLOPS_ANY"),
    ("zen4", "amd64_fam19h_zen4", "RETIRED_SSE_AVX_FLOPS_ALL", "RETIRED_SSE_AVX_FLOPS_ANY"),
    ("zen3", "amd64_fam19h_zen3", "DATA_CACHE_REFILLS_REMOTE_DRAM",
     "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM_MEM_IO_RMT"),
    ("zen4", "amd64_fam19h_zen4", "ANY_DATA_CACHE_FILLS_LOCAL_DRAM",
     "ANY_DATA_CACHE_FILLS_FROM_SYSTEM_DRAM_IO_NEAR"),
    *(("zen4", "amd64_fam19h_zen4", f"RETIRED_FP_OPS_BY_WIDTH_{width}",
       f"RETIRED_FP_OPS_BY_WIDTH_{width}_UOPS_RETIRED")
      for width in ("SCALAR", "PACK128", "PACK256", "PACK512")),
])
def test_zen_codes_agree_with_libpfm4(tmp_path, architecture, pmu, ours, libpfms):
    first, second = encode(tmp_path, architecture, pmu, f"PMC0 {ours}", f"PMC0 {libpfms}")
    if "refused" in second:
        pytest.skip(second["refused"])
    assert first == second


def types(answer):
    return sorted({part["type"] for part in answer["parts"]})


def test_a_gap_in_the_channels_is_absent(tmp_path):
    present = add_channels(tmp_path, (0, 1, 4, 5))
    answers = encode(tmp_path, "haswellEP", "hsw_ep",
                     *(f"MBOX{box}C0 CAS_COUNT_RD" for box in range(8)), "MBOX2C0 NO_SUCH_EVENT")
    assert "refused" in answers.pop()
    assert [box for box, answer in enumerate(answers) if answer["absent"]] == [2, 3, 6, 7]
    assert [number for answer in answers for number in types(answer)] == present


@pytest.mark.parametrize("channels", (8, 12))
def test_eight_boxes_cover_every_channel_of_ice_lake(tmp_path, channels):
    present = add_channels(tmp_path, range(channels))
    answers = encode(tmp_path, "ICX", "icx", *(f"MBOX{box}C0 CAS_COUNT_RD" for box in range(8)))
    assert [number for answer in answers for number in types(answer)] == present


@pytest.mark.parametrize("architecture, codes", [
    ("ICX", [0x0F04, 0x3004]), ("SPR", [0xCF05, 0xF005]), ("EMR", [0xCF05, 0xF005])])
def test_channel_codes_do_not_rest_on_an_early_kernels_names(tmp_path, architecture, codes):
    add_channels(tmp_path, [0])  # named with Haswell's masks
    add_pmu(tmp_path, "uncore_imc_1", INTEL_BOX)  # not named at all
    answers = encode(tmp_path, architecture, "perf",
                     *(f"MBOX{box}C0 CAS_COUNT_{way}" for box in (0, 1) for way in ("RD", "WR")))
    assert [selector(answer) for answer in answers] == 2 * codes


def test_tiger_lake_adds_up_its_free_running_controllers(tmp_path):
    pmus = [add_pmu(tmp_path, f"uncore_imc_free_running_{i}", INTEL_BOX | {
        "events/data_read": "event=0xff,umask=0x20"}, cpumask="0") for i in range(2)]
    reads, = encode(tmp_path, "TGL", "icl", "MBOX0C1 DRAM_READS")
    assert [(p["type"], p["config"]) for p in reads["parts"]] == [(pmu, 0x20FF) for pmu in pmus]


def test_only_intels_dies_have_energy_counters_of_their_own(tmp_path):
    add_energy(tmp_path)
    (tmp_path / "power/cpumask").write_text("0,2,4,6\n")
    for architecture, event, cpus in (("CLX", "PWR0 PWR_PKG_ENERGY", [0, 2, 4, 6]),
                                      ("zen4", "PWR1 RAPL_PKG_ENERGY", [0, 4]),
                                      ("zen4", "PWR0 PWR_PKG_ENERGY", [0, 4])):
        answer, = encode(tmp_path, architecture, "perf", event)
        assert [part["cpu"] for part in answer["parts"]] == cpus


def test_amd_controllers_are_numbered_within_each_socket(tmp_path):
    formats = {"format/event": "config:0-7", "format/rdwrmask": "config:8-9"}
    pmus = [add_pmu(tmp_path, f"amd_umc_{i}", formats, cpumask=str(i // 12 * 4)) for i in range(24)]
    last, beyond = encode(tmp_path, "zen4", "perf", "UMC11C1 CAS_CMD_WR", "UMC12C1 CAS_CMD_WR")
    assert [(p["type"], p["cpu"], p["config"]) for p in last["parts"]] == [
        (pmus[11], 0, 0x20A), (pmus[23], 4, 0x20A)]
    assert beyond["absent"]


def test_energy_is_in_joules_and_filters_reach_their_register(tmp_path):
    add_intel_server(tmp_path, "haswellEP")
    energy, lookup = encode(tmp_path, "haswellEP", "hsw_ep", "PWR3 PWR_DRAM_ENERGY",
                            "CBOX0C1:STATE=0x3F LLC_LOOKUP_ANY")
    assert (energy["scale"], selector(energy)) == (2 ** -32, 3)
    assert lookup["parts"][0]["config1"] == 0x3F << 17
    offcore, = encode(tmp_path, "haswellEP", "hsw_ep",
                      "PMC0:MATCH0=0x8fff:MATCH1=0x60040:KERNEL OFFCORE_RESPONSE_0_OPTIONS")
    assert offcore["parts"] == [
        {"type": RAW, "config": 0x1B7, "config1": 0x600408FFF, "kernel": True, "cpu": -1}]


def test_a_hybrid_processor_counts_portable_events_on_each_kind_of_core(tmp_path):
    pmus = [add_pmu(tmp_path, name, {"cpus": cpus}, cpumask=None)
            for name, cpus in (("cpu_atom", "4-7"), ("cpu_core", "0-3"))]
    portable, native = encode(tmp_path, "", "skl", "FIXC0 INSTR_RETIRED_ANY",
                              "PMC0 L1D_REPLACEMENT")
    assert [part["config"] for part in portable["parts"]] == [pmu << 32 | 1 for pmu in pmus]
    assert "kinds of core" in native["refused"]


@pytest.mark.parametrize("event, reason", [
    ("PMC0 L1D_REPLACEMNET", "no event 'L1D_REPLACEMNET'"),
    ("PMC0 L1D:REPLACEMENT:k", "as LIKWID spells"),
    ("PMC0 L2_RQSTS_L2_PF_HIT", "mean different events"),
    ("PMC0 PERF_COUNT_SW_CPU_CLOCK", "no event"),
    ("PMC0 OFFCORE_RESPONSE_0_OPTIONS", "MATCH0"),
    ("PMC0:ANYTHREAD L1D_REPLACEMENT", "'ANYTHREAD'"),
    ("PMC0:THRESHOLD=0x100 L1D_REPLACEMENT", "'THRESHOLD'"),
    ("PMC0:THRESHOLD=many L1D_REPLACEMENT", "hexadecimal"),
    ("FIXC1:EDGEDETECT CPU_CLK_UNHALTED_CORE", "CPU_CLK_UNHALTED_CORE"),
    ("CBOX0C0 LLC_LOOKUP_ANY", "needs a filter"),
    ("CBOX0C0:OPCODE=0x182 LLC_VICTIMS_M", "'OPCODE'"),
    ("MBOX0FIX DRAM_CLOCKTICKS", "'MBOX0FIX'"),
    ("QBOX0C0 TXL_FLITS_G0_DATA", "needs access to LIKWID"),
    ("TMP0 TEMP_CORE", "needs access to LIKWID"),
    ("PWR1 PWR_PP0_ENERGY", "no event 'energy-cores'"),
    ("UMC0C0 CAS_CMD_RD", "no 'amd_umc_*' PMU"),
    ("BP0 WRITES_AT_main", "hexadecimal address"),
])
def test_what_cannot_be_translated_is_refused(tmp_path, event, reason):
    add_intel_server(tmp_path, "haswellEP")
    assert reason in encode(tmp_path, "haswellEP", "hsw_ep", event)[0]["refused"]
