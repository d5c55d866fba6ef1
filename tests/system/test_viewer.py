"""`jobprof report`, on generated jobs whose numbers follow from the rates in journals.py."""
import os
import pty
import re
import subprocess

import pytest

from harness import ENVIRONMENT, JOBPROF, run, sample
from journals import RATES, Job, large_job
from screens import assert_one_screen, cells

UTF8 = {"LC_ALL": "C.UTF-8", "TZ": "UTC"}


def merged(job, path):
    job.write(path)
    run(JOBPROF, "merge", path)
    return path


def report(path, *options, env=UTF8, status=0):
    result = run(JOBPROF, "report", path, *options, env=env, status=status)
    return result.stderr if status else result.stdout


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    job = Job(nodes=2)
    job.rates["CAS_COUNT_RD"] = [8e6, 2e6]
    job.ranks["max_rss_bytes"][11] = 1 << 30
    job.gpus = [80, 60]
    return merged(job, tmp_path_factory.mktemp("sound") / "job.h5")


def test_the_summary(sound):
    text = report(sound)
    assert_one_screen(text)
    assert text.startswith("./solver -n 4096\n16 ranks on 2 nodes (16 CPUs), 2 min 40 s "
                           "from 2027-01-15 08:00\n")
    assert "98% useful work (load balance 100%, communication 98%)" in text
    assert "No findings" in text
    assert cells(text, "Floating point")[1] == "160 GFLOP/s"
    assert cells(text, "Memory bandwidth")[1:4] == ["13.8 GB/s", "2.30-4.61 GB/s",
                                                    "min n0001 socket 0"]
    assert cells(text, "Rank memory, mean")[3] == "max rank 11"
    assert cells(text, "MPI_Allreduce")[1:] == ["2.0%", "3.20 s", "16,000", "64.0 KiB"]
    assert "100 us per rank; 160 ms of CPU and 8.00 MiB per node" in text


def test_parts_show_the_same_as_their_report(tmp_path):
    parts = Job().write(tmp_path / "job.h5")
    before = report(parts)
    assert report(tmp_path / "job.h5") == before
    run(JOBPROF, "merge", tmp_path / "job.h5")
    assert report(tmp_path / "job.h5") == before


def test_a_large_job_fits_one_screen(tmp_path):
    text = report(large_job(8).write(tmp_path / "job.h5"))
    assert_one_screen(text)
    assert "1,024 ranks on 8 nodes" in text and "MPI_Allreduce" in text


def test_a_job_with_everything_wrong_fits_one_screen(tmp_path):
    job = Job(nodes=3)
    job.hosts = [f"{'計算' * 20}-{n}.cluster.example" for n in range(3)]
    job.text["command"] = "./solver " + "--入力 file " * 200
    job.cpus, job.gpus, job.missing_nodes = ["3-4"] * 8, [0, 0], {2}
    job.text["environment"] = {"CUDA_VISIBLE_DEVICES": "0,1"}
    job.memory_shape = lambda t: t
    job.text["notes"] = [f"note {i} " * 30 for i in range(5)]
    job.refused = {name: f"{name} is busy, " * 9 for name in RATES if name[:2] in ("FP", "PW")}
    job.failures = {f"source{i}": f"reason {i} " * 30 for i in range(6)}
    job.kill({r: ("MPI_Recv", "MPI_Wait", "MPI_Bcast", "MPI_Send")[r % 4] for r in range(15)}, 99)
    parts = job.write(tmp_path / "job.h5")
    text = report(parts)
    assert_one_screen(text)
    assert "Partial" in text and "16-23" in text and "rank 15 outside MPI" in " ".join(text.split())
    everything = " ".join(report(parts, "--all").split())
    assert job.text["command"].strip() in everything
    for part in (*job.failures, "oversubscribed", "idle_gpu", "memory_growth", "numa_straddle"):
        assert part in everything


@pytest.mark.parametrize("note", [
    "the launcher's processes are separate MPI jobs, of which this is one; check that launcher and "
    "MPI library match (srun --mpi=...)", "jobprof has no collector 'memstats'",
    "there is no group 'X' for this processor (skylakeX); 'jobprof check' lists the groups; "
    "measuring with the defaults instead"])
def test_notes_on_what_was_not_meant_are_on_the_first_screen(tmp_path, note):
    job = Job()
    job.text["notes"] = [note]
    job.failures = {"memstat": "option 'numa_stats' must be true or false"}
    text = report(job.write(tmp_path / "job.h5"))
    assert_one_screen(text)
    assert f"Note {note} memstat: option 'numa_stats' must be" in " ".join(text.split())


def test_the_second_finding_has_its_next_step(tmp_path):
    job = Job()
    job.call("MPI_Barrier", count=100, seconds=(job.ranks["rank"] != 3) * 60)
    job.call("MPI_Alltoall", count=100, size=1 << 20, seconds=50)
    job.refused = dict.fromkeys(["PWR_PKG_ENERGY"], "RAPL is closed to users, " * 4)
    text = report(job.write(tmp_path / "job.h5"))
    assert_one_screen(text)
    assert text.count("Try: ") == 2 and "Floating point" in text


def test_dead_ends_say_where_to_go(tmp_path, sound):
    assert "takes the events that --events lists" in report(sound, "-m", "x=page_faults/time",
                                                            status=2)
    assert "time in MPI over their run time" in report(sound, "-m", "mpi_share")
    job = Job()
    job.refused = dict.fromkeys((name for s in job.plan["sets"] for _, name in s["events"]), "none")
    assert report(job.write(tmp_path / "job.h5"), "--by", "core") == (
        "Nothing was measured by core. There are values by rank, node.\n")


def test_a_killed_job_shows_where_its_ranks_were(tmp_path):
    job = Job()
    job.kill({2: "MPI_Wait", 3: "MPI_Wait"}, seconds=0.25)
    parts = job.write(tmp_path / "job.h5")
    assert "ranks 2-3 in MPI_Wait; ranks 0-1,4-7 outside MPI" in report(parts)
    assert "killed (signal 9) in MPI_Wait for 250 ms" in cells(report(parts, "--by", "rank"), "3")


def test_what_was_not_measured_is_listed_once_with_its_reason(tmp_path):
    job = Job()
    job.refused = dict.fromkeys(["PWR_PKG_ENERGY"], "RAPL is closed to users")
    job.failures = {"nvidia": "NVML did not answer"}
    text = " ".join(report(job.write(tmp_path / "job.h5")).split())
    assert text.count("RAPL is closed to users") == 1
    assert "cpu_power, energy:" in text and "nvidia: NVML did not answer" in text
    assert "CPU power" not in text


def test_shared_values_are_marked(tmp_path, sound):
    text = report(Job(ranks_per_node=2, cores=8).write(tmp_path / "job.h5"))
    assert "Memory bandwidth*" in text and "* may include other jobs" in text
    assert "Floating point*" not in text and "Memory bandwidth*" not in report(sound)


def test_a_configurations_metrics_come_first_under_their_own_names(tmp_path):
    text = report(large_job(1, sample("collectors.skx.json")).write(tmp_path / "job.h5"))
    assert_one_screen(text)
    assert text.index("mem_bw") < text.index("MPI call") and "dp_vec_ins" not in text


def test_the_worst_socket_is_named_in_full_beside_a_long_host_name(tmp_path):
    job = Job(nodes=2)
    job.hosts = ["rack07n105.cluster.example", "rack07n106.cluster.example"]
    job.rates["CAS_COUNT_RD"] = [8e6, 2e6]
    text = report(job.write(tmp_path / "job.h5"))
    assert cells(text, "Memory bandwidth")[3] == "min rack07n106 s0"


def test_by_scope(sound):
    def column(scope, row, name):
        text = report(sound, "--by", scope)
        return cells(text, row)[re.split(r"  +", text.strip().split("\n")[0]).index(name)]

    assert column("node", "n0001", "mem_bw") == "4.61 GB/s"
    assert column("socket", "n0000 1", "mem_bw") == "4.61 GB/s"
    assert column("socket", "n0001 0", "flops_any") == "40.0 GFLOP/s"
    assert column("hwthread", "n0001 7", "ipc") == "2"
    assert column("core", "n0000 3", "clock") == "2.40 GHz"
    assert column("rank", "11", "Peak memory") == "1.00 GiB"
    assert column("rank", "15", "flops_any") == "10.0 GFLOP/s"
    assert column("device", "n0001 1", "nv_util") == "60%"
    assert len(report(sound, "--by", "rank").splitlines()) == 17


def test_a_socket_metric_has_no_values_by_rank(sound):
    assert "its finest scope is socket" in report(sound, "--by", "rank", "-m", "mem_bw")


@pytest.mark.parametrize("name", ["mem_bw", "overview/mem_bw", "MEM_BW [GB/s]", "memory bandwidth"])
def test_one_metric(sound, name):
    text = report(sound, "--metric", name)
    assert "64E-9*(MBOX0C0+" in text and "33% of the run" in text and "(13.824 GB/s)" in text
    assert cells(text, "n0001 socket 1")[1] == "2.30 GB/s"


def test_a_new_metric(sound):
    assert "INSTR_RETIRED_ANY" in report(sound, "--events")
    formula = "gips=1E-9*INSTR_RETIRED_ANY/time"
    text = report(sound, "--metric", formula)
    assert cells(text, "Job")[1].startswith("76.8 ")
    assert cells(text, "n0001 cpu 7")[1] == "4.80"
    text = report(sound, "--by", "socket", "-m", formula, "-m", "twice=2*PWR_PKG_ENERGY/time")
    assert cells(text, "n0001 1")[2:] == ["19.2", "300"]


def test_a_new_metric_with_a_unit(sound):
    text = report(sound, "--metric", "reads [B/s] = 64 * CAS_COUNT_RD / time")
    assert cells(text, "Job")[1].startswith("7.68 GB/s ")


def test_calls_and_one_rank(sound):
    assert cells(report(sound, "--calls"), "MPI_Allreduce 64.0 KiB")[2:4] == ["16,000", "100%"]
    text = report(sound, "--rank", 11)
    assert "process 1011 on n0001" in text and "peak memory 1.00 GiB" in text
    assert cells(text, "MPI_Allreduce")[1:] == ["3.20 s", "2.0%", "1,000", "64.0 KiB", "62.5 MiB"]


def test_the_pinning_map(tmp_path):
    job = Job(nodes=3, ranks_per_node=2, cores=8)
    job.cpus = ["0", "2-5"]
    text = report(job.write(tmp_path / "job.h5"), "--pinning")
    assert cells(text, "0") == ["0", "0", "0", "0", "1", "[#...][....]"]
    assert cells(text, "1") == ["1", "2-5", "0-1", "0-1", "1", "[..##][##..]"]
    assert cells(text, "socket 0")[2] == "1.11" and cells(text, "socket 1")[2] == "11.."
    assert "2 other nodes" in text and "n0001" not in text


def test_sparklines_follow_the_timeline_and_the_locale(tmp_path):
    job = Job()
    job.memory_shape = lambda t: (t >= 0.5) * 1.0
    parts = job.write(tmp_path / "job.h5")
    assert cells(report(parts), "Rank memory, mean")[-1] == "▁▁▁▁▇▇▇▇"
    assert report(parts, env={"LC_ALL": "C"}).isascii()


def on_terminal(*command, **variables):
    ours, theirs = pty.openpty()
    inherited = {name: value for name, value in ENVIRONMENT.items() if name != "NO_COLOR"}
    with subprocess.Popen(command, stdout=theirs, env=inherited | {"TERM": "xterm"} | variables):
        os.close(theirs)
        text = b""
        with pytest.raises(OSError):
            while True:
                text += os.read(ours, 4096)
    os.close(ours)
    return text.decode()


def test_colour_only_on_a_terminal(sound):
    assert "\033[1m" in on_terminal(JOBPROF, "report", sound)
    assert "\033" not in on_terminal(JOBPROF, "report", sound, NO_COLOR="1")
    assert "\033" not in on_terminal(JOBPROF, "report", sound, TERM="dumb")
    assert "\033" not in report(sound)


def test_users_text_stays_text(tmp_path):
    odd = "%s%n\033[2J\r\n\u202e"
    job = Job(nodes=2)
    job.hosts = [f"a{odd}", f"b{odd}"]
    job.cpus = ["0"] * 8
    job.text |= dict.fromkeys(["command", "program", "user", "cpu"], f"x{odd}")
    job.plan["globals"][0] |= {"group": f"g{odd}", "name": f"m{odd}", "unit": f"u{odd}"}
    job.failures = {f"s{odd}": odd}
    path = merged(job, tmp_path / "job.h5")
    for arguments in (["report"], ["report", "-afcep", "-r", 0, "--by", "node"],
                      ["report", "-m", f"m{odd}"], ["list"], ["compare", "--all", path]):
        text = run(JOBPROF, *arguments, path, env=UTF8).stdout
        assert r"%s%n\x1b[2J\x0d\x0a\u202e" in text
        assert not set(text) & set("\033\r\u202e")


@pytest.mark.parametrize("options", [["--by", "rack"], ["--rank", "two"], ["--rank", "16"],
                                     ["--metric", "nonsense"], ["--metric", "=1"],
                                     ["--metric", "x=NO_SUCH_EVENT"], ["--metric", "x=1+"]])
def test_bad_usage_quotes_the_value(sound, options):
    assert f"'{options[1]}'" in report(sound, *options, status=2)


def test_a_bad_file(tmp_path):
    (tmp_path / "notes.h5").write_text("not a report")
    for name in ("notes.h5", "absent.h5"):
        assert name in report(tmp_path / name, status=1)
