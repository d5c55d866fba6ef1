"""The nvidia collector against a stand-in for NVML, and its declarations against NVIDIA's."""
import os
import re
from pathlib import Path

import pytest
from harness import RIGS, ROOT, mpirun, run
from pytest import approx
from sysroot import extremes, failures, names, notes, play

OURS = ROOT / "preload/sources/collectors/nvidia/nvml_types.h"
CALLS = OURS.with_name("nvml_calls.h")
MIB = 2**20


def nvidias_header():
    path = Path(os.environ.get("JOBPROF_NVML_H", "/usr/local/cuda/include/nvml.h"))
    if not path.exists():
        pytest.skip("NVIDIA's nvml.h is absent: set JOBPROF_NVML_H (conda-forge: cuda-nvml-dev)")
    return path


def build_standin(folder, header):
    run("cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Wconversion", "-Werror",
        f'-DNVML_H="{header}"', RIGS / "nvml/standin.c", "-o", folder / "libnvidia-ml.so.1")
    return folder


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    return build_standin(tmp_path_factory.mktemp("nvml"), OURS)


def gpu(index, n, **more):
    """What a GPU answers at step n."""
    return {f"{index} {question}": answer for question, answer in ({
        "Name": "NVIDIA A100", "UUID": f"GPU-{index}abc-def", "Pci": f"00000000:{index}B:00.0",
        "Utilization": f"{10 * index + 50 * n} 7", "Temperature.0": 40 + n,
        "Memory": f"{40000 * MIB} {(100 + 900 * n) * MIB} {500 * MIB} 1",
        "PowerUsage": 60_500 + 200_000 * n, "Energy": 10**12 + n * 1500 * (index + 1),
    } | more).items()}


def divided(index, n):
    """A GPU in MIG mode. Its last two instances share their memory."""
    answers = gpu(index, n, MigMode="1 1", MaxMigDeviceCount=7, Utilization="!3", Memory="!4",
                  OldMemory="!4")
    for instance, part in ((0, 1), (2, 5), (3, 5)):
        answers |= {f"{index}.{instance} {question}": answer for question, answer in {
            "Name": "NVIDIA A100 MIG 1g.5gb", "UUID": f"MIG-{index}{instance}fe",
            "GpuInstanceId": part, "Memory": f"{5000 * MIB} {part * MIB} 0 0", "Compute": 1,
        }.items()}
    return answers


def watch_gpus(folder, library, *states, options=None, env=None, reads=True, **more):
    def script(answers):
        count = len({key.split()[0] for key in answers if key.split()[0].isdigit()})
        answers = {"nvml Init": 0, "nvml Count": count} | answers
        return {"nvml": "".join(f"{key}={answer}\n" for key, answer in answers.items()),
                "proc/loadavg": "1.00 1.00 1.00 1/1 1\n"}

    env = {"LD_LIBRARY_PATH": library, "NVML_STANDIN": folder / "root [1]/nvml"} | (env or {})
    config = None if options is None else {"nvidia": options, "loadavg": {}}
    return play(folder, *map(script, states), config=config, env=env,
                watch=["proc/loadavg"] + ["nvml"] * reads, **more)


@pytest.mark.parametrize("header", ["ours", "NVIDIA's"])
def test_every_metric(tmp_path, standin, header):
    def answers(n):
        more = {
            "BAR1": f"{256 * MIB} {3 * MIB} 1", "FanSpeed": 33, "PowerManagementLimit": 400_000,
            "EncoderUtilization": "11 9", "DecoderUtilization": "12 9", "EccMode": "1 0",
            "State": 2, "Ecc.0.1": 90 + 3 * n, "Ecc.1.1": 80 + n, "Rows": "4 5 1 0", "Compute": 3,
            "Graphics": 0, "Link.0": 1, "Link.1": 0, "Link.5": 1}
        more |= {f"ClockInfo.{i}": 1000 + i for i in range(4)}
        more |= {f"MaxClockInfo.{i}": 2000 + i for i in range(4)}
        more |= {f"Violation.{i}": f"{10**12 + n * (i + 1) * 10**8} 1" for i in range(12)}
        more |= {f"Link.{link}.{i}": 70 + n * (i + 1) * (link + 1)
                 for link in (0, 5) for i in range(5)}
        return gpu(0, n, **more)

    library = standin if header == "ours" else build_standin(tmp_path, nvidias_header())
    report = watch_gpus(tmp_path, library, answers(0), answers(1), options={})
    steady = dict(
        mem_util=7, fb_mem_total=40000, fb_mem_reserved=500, bar1_mem_total=256, bar1_mem_used=3,
        fan=33, power_max_limit=400, encoder_util=11, decoder_util=12, ecc_mode=1, perf_state=2,
        energy=1.5, energy_abs=1.5, ecc_corrected_error=3, ecc_uncorrected_error=1,
        remapped_rows_corrected=4, remapped_rows_uncorrected=5, remapped_rows_pending=1,
        remapped_rows_failure=0, compute_processes=3, graphics_processes=0, violation_power=0.1,
        violation_thermal=0.2, violation_sync_boost=0.3, violation_board_limit=0.4,
        violation_low_util=0.5, violation_reliability=0.6, violation_below_app_clock=1.1,
        violation_below_base_clock=1.2)
    for i, clock in enumerate(("graphics", "sm", "mem", "video")):
        steady |= {f"{clock}_clock": 1000 + i, f"max_{clock}_clock": 2000 + i}
    for i, error in enumerate(("replay", "recovery", "crc_flit", "crc", "ecc"), 1):
        steady |= {f"nvlink_{error}_errors": 7 * i, f"nvlink_{error}_errors_sum": 7 * i}
    changing = dict(util=(0, 50), temp=(40, 41), fb_mem_used=(100, 1000), power_usage=(60.5, 260.5))
    assert {name: report.metric(f"nv_{name}")["job"] for name in steady} == approx(steady)
    assert {name: extremes(report, f"nv_{name}", "device")["0"] for name in changing} == changing
    assert report.values("nv_nvlink_replay_errors", "device") == {"0/link0": 1, "0/link5": 6}
    assert report.metric("nv_average_power")["job"] == approx(1.5 / report["job"]["runtime_s"],
                                                              rel=0.5)
    assert names(report, "nvidia") == {f"nv_{name}" for name in (*steady, *changing,
                                                                 "average_power")}


def test_pci_ids_and_mig_instances(tmp_path, standin):
    def answers(n):
        old = gpu(1, n, Memory="!13", OldMemory=f"{8000 * MIB} {60 * MIB} 1", Serial="SN-17")
        return divided(0, n) | old | gpu(2, n)

    report = watch_gpus(tmp_path, standin, answers(0), answers(1), options={
        "use_pci_info_as_type_id": True, "process_mig_devices": True, "add_serial_meta": True,
        "use_uuid_for_mig_device": True, "exclude_devices": ["0000:2b:00.0"],
        "exclude_metrics": ["nv_energy_abs"]})
    first, second = "00000000:0B:00.0", "00000000:1B:00.0"
    assert report.values("nv_fb_mem_used", "device") == approx(
        {f"{first}/MIG-00fe": 1, f"{first}/MIG-02fe": 5, f"{first}/MIG-03fe": 5, second: 60})
    assert report.metric("nv_fb_mem_used")["job"] == approx(66)
    assert report.metric("nv_compute_processes")["job"] == approx(3)
    assert report.values("nv_energy", "device") == approx({first: 1.5, second: 3})
    assert set(report.values("nv_util", "device")) == {second}
    assert "nv_energy_abs" not in names(report, "nvidia")
    assert "NVML: error.3" == report.metric("nv_fan")["unavailable"]
    assert f"GPU {second} is NVIDIA A100, serial number SN-17" in notes(report, "nvidia")


@pytest.mark.parametrize("lists, seen", [
    ([None], {"1", "2", "3/mig0", "3/mig2", "3/mig3"}),
    (["1"], {"2"}),  # counted among those that the cgroup leaves
    (["0", "GPU-2ab"], {"1", "2"}),
    (["0", None], {"1", "2", "3/mig0", "3/mig2", "3/mig3"}),
    (["0,-1,1"], {"1"}),
    (["MIG-32fe"], {"3/mig2"}),
    ([""], set()),
])
def test_only_the_jobs_gpus_are_reported(tmp_path, standin, lists, seen):
    def launch(rank):
        ranks = [["env", *(["-u", "CUDA_VISIBLE_DEVICES"] if devices is None else
                           [f"CUDA_VISIBLE_DEVICES={devices}"]), *rank] for devices in lists]
        return [*mpirun("mpich", 1), *ranks[0], *(w for r in ranks[1:] for w in (":", "-n", 1, *r))]

    answers = gpu(0, 0, Name="!4") | gpu(1, 0) | gpu(2, 0) | divided(3, 0)
    report = watch_gpus(tmp_path, standin, answers, launch=launch, reads=bool(seen))
    if seen:
        assert set(report.values("nv_fb_mem_used", "device")) == seen
        assert report.metric("nv_power_usage")["job"] == approx(60.5 * len({s[0] for s in seen}))
    else:
        assert "CUDA_VISIBLE_DEVICES" in failures(report)["nvidia"]


def test_an_index_among_unlike_gpus_is_not_guessed(tmp_path, standin):
    report = watch_gpus(tmp_path, standin, gpu(0, 0, Name="NVIDIA T400") | gpu(1, 0),
                        env={"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "FASTEST_FIRST"})
    assert report.values("nv_util", "device") == approx({"0": 0, "1": 10})
    assert report.metric("nv_util")["job"] == approx(5)
    assert "all GPUs are reported" in notes(report, "nvidia")


@pytest.mark.parametrize("allocated", (1, 4))
def test_no_sum_is_short_of_the_gpus_in_other_tasks_cgroups(tmp_path, standin, allocated):
    report = watch_gpus(tmp_path, standin, gpu(1, 0) | gpu(0, 0, Name="!4"),
                        env={"CUDA_VISIBLE_DEVICES": "0", "SLURM_GPUS_ON_NODE": allocated})
    power = report.metric("nv_power_usage")
    assert report.values("nv_util", "device") == approx({"1": 10})
    if allocated == 1:
        assert power["job"] == approx(60.5) and not notes(report, "nvidia")
    else:
        assert power["job"] is None and "Slurm confines" in power["unavailable"]
        assert "only 1 of the job's 4 GPUs" in notes(report, "nvidia")


def test_a_lost_gpu_keeps_what_it_had_counted(tmp_path, standin):
    lost = {key: "!15" for key in gpu(1, 0)}
    report = watch_gpus(tmp_path, standin, gpu(0, 0) | gpu(1, 0), gpu(0, 1) | gpu(1, 1),
                        gpu(0, 2) | lost)
    assert report.values("nv_energy", "device") == approx({"0": 3, "1": 3})
    assert "GPU 1: a reading failed: error.15" in notes(report, "nvidia")


@pytest.mark.parametrize("answers, reason", [
    ({"nvml Init": "!9"}, "NVML does not start: error.9"),
    (gpu(0, 0, Name="!4"), "no GPU is open to this job"),
    (gpu(0, 0, PowerUsage="crash"), ""),
])
def test_a_failing_driver_costs_only_its_own_metrics(tmp_path, standin, answers, reason):
    report = watch_gpus(tmp_path, standin, answers, options={}, reads=False)
    assert reason in failures(report)["nvidia"]
    assert report["job"]["status"] == "complete"
    assert report.metric("load_one")["job"] == approx(1)


def test_declarations_agree_with_nvidias(tmp_path):
    """Prints every constant, size and offset of our header, compiled with each of the two."""
    text = re.sub(r"/\*.*?\*/", "", OURS.read_text(), flags=re.S)
    facts = re.findall(r"(\w+) = \w+", text)
    for body, name in re.findall(r"typedef (?:struct|enum) \{(.*?)\} (\w+);", text, flags=re.S):
        facts.append(f"sizeof({name})")
        for field in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body) if "=" not in body else ():
            facts += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    assert len(facts) > 90
    source = tmp_path / "facts.c"
    source.write_text(
        f'#include "{CALLS}"\n#include <stddef.h>\n#include <stdio.h>\n'
        "#define DECLARE(name, ...) nvmlReturn_t nvml##name(__VA_ARGS__);\n"
        "#define EXISTS(name, ...) + sizeof(&nvml##name)\n"
        "#ifdef NVML_API_VERSION\nenum { ALL_EXIST = 0 JP_NVML_CALLS(EXISTS) };\n#endif\n"
        "JP_NVML_CALLS(DECLARE)\nconst char *nvmlErrorString(nvmlReturn_t);\nint main(void) {\n"
        + "".join(f'printf("{fact} %ld\\n", (long)({fact}));\n' for fact in facts) + "}\n")

    def printed(header):
        run("cc", "-Werror", "-Wno-deprecated-declarations", "-include", header, source, "-o",
            tmp_path / "facts")
        return run(tmp_path / "facts").stdout.splitlines()

    assert printed(nvidias_header()) == printed(OURS)
