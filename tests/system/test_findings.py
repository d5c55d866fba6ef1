"""Each finding, on a job that has its fault and on the nearest job that does not."""
import os
import resource
from pathlib import Path

import numpy as np
import pytest

from harness import Report, mpirun, profile, program, start
from journals import ABORTED, EXITED, FINALIZED, KILLED, RATES, Job

SCALAR, VECTOR = "FP_ARITH_INST_RETIRED_SCALAR_DOUBLE", "FP_ARITH_INST_RETIRED_256B_PACKED_DOUBLE"


def texts(report):
    return {finding["id"]: finding["text"] for finding in report["findings"]}


@pytest.fixture
def judge(tmp_path):
    """The findings of a generated job, in their order."""
    def findings(job):
        return texts(Report(job.write(tmp_path / f"{len(list(tmp_path.iterdir()))}.h5")))
    return findings


def in_batch(job, cpus=None):
    job.text["environment"] = {"SLURM_JOB_ID": "4711", "SLURM_CPUS_ON_NODE": str(cpus or job.cores)}
    return job


def waiting_for(job, late, seconds):
    """Has all ranks but those selected by `late` wait in a barrier."""
    job.call("MPI_Barrier", count=100, seconds=np.where(late(job.ranks["rank"]), 0, seconds))
    return job


@pytest.mark.parametrize("job", [Job(), in_batch(Job(nodes=4)), Job(ranks_per_node=1, sockets=1)])
def test_a_sound_job_has_none(judge, job):
    assert judge(job) == {}


def test_a_short_job_is_not_judged(judge):
    assert judge(waiting_for(Job(runtime=0.3), lambda rank: rank == 3, 0.2)) == {}


def test_they_are_ranked_by_what_is_at_stake(judge):
    for waiting, order in ((30, ["communication_bound", "load_imbalance"]),
                           (90, ["load_imbalance", "communication_bound"])):
        job = waiting_for(Job(), lambda rank: rank == 3, waiting)
        job.call("MPI_Alltoall", count=100, size=1 << 20, seconds=50)
        assert list(judge(job)) == order


def test_load_imbalance(judge):
    found = judge(waiting_for(Job(nodes=2), lambda rank: rank == 11, 80))
    assert list(found) == ["load_imbalance"]
    assert "Rank 11 on n0001 works for 2 min 37 s" in found["load_imbalance"]
    assert "76.8 s on average" in found["load_imbalance"]
    assert "MPI_Barrier" in found["load_imbalance"]
    assert judge(waiting_for(Job(nodes=2), lambda rank: rank == 11, 16)) == {}


def test_load_imbalance_without_a_call_to_wait_in(judge):
    job = Job()
    job.ranks["runtime_s"][1:] = job.ranks["cpu_s"][1:] = 40
    assert "MPI_Finalize" in judge(job)["load_imbalance"]


def chatty(count, size, seconds):
    job = Job()
    job.call("MPI_Sendrecv", count, size, seconds)
    return job


def test_communication_bound(judge):
    found = judge(chatty(1000, 1 << 20, 76.8))
    assert list(found) == ["communication_bound"]
    assert "50% of the run in MPI. MPI_Sendrecv takes 48%" in found["communication_bound"]
    assert judge(chatty(1000, 1 << 20, 30)) == {}


def test_waiting_for_partners_that_lack_a_cpu_gets_other_advice(tmp_path):
    job = chatty(1000, 1 << 20, 76.8)
    assert "MPI_Isend" in Report(job.write(tmp_path / "a.h5"))["findings"][0]["advice"]
    job.ranks["cpu_s"], job.totals["cpu_wait_time"] = 40, 0.75
    contention, communication = Report(job.write(tmp_path / "b.h5"))["findings"]
    assert contention["id"] == "cpu_contention" and "only 25% of a CPU" in contention["text"]
    assert "CPUs of your own" in communication["advice"]


def test_cpu_contention(judge):
    job = chatty(1000, 1 << 20, 150)
    job.ranks["cpu_s"], job.totals["cpu_wait_time"] = 0.17 * 160, 0.83
    assert list(judge(job)) == ["cpu_contention", "communication_bound"]
    job.ranks["cpu_s"], job.totals["cpu_wait_time"] = 0.9 * 160, 0.1
    assert list(judge(job)) == ["communication_bound"]
    job = placed(["0", "0"])
    job.ranks["cpu_s"], job.totals["cpu_wait_time"] = 80, 0.5
    assert list(judge(job)) == ["oversubscribed"]


def test_a_sleeping_rank_is_not_pushed_aside(judge):
    job = waiting_for(Job(ranks_per_node=2, sockets=1), lambda rank: rank == 0, 150)
    job.ranks["cpu_s"][0] = 3
    assert list(judge(job))[0] == "load_imbalance" and "cpu_contention" not in judge(job)
    del job.totals["cpu_wait_time"]
    assert "cpu_contention" not in judge(job)


def test_small_messages(judge):
    found = judge(chatty(16_000_000, 8, 40))
    assert list(found) == ["small_messages"]
    assert "100,000 calls a second" in found["small_messages"]
    assert "MPI_Sendrecv, with 8 B" in found["small_messages"]
    for large_cheap_or_few in ((16_000_000, 4096, 40), (16_000_000, 8, 4), (16_000, 8, 40)):
        assert judge(chatty(*large_cheap_or_few)) == {}


def placed(cpus, cores=8, sockets=2, threads=1, bound=1):
    job = Job(ranks_per_node=len(cpus), cores=cores, sockets=sockets)
    job.cpus = cpus
    job.ranks["threads"], job.ranks["bound"] = threads, bound
    job.ranks["cpu_s"] *= threads
    return job


@pytest.mark.parametrize("job, evidence", [
    (placed(["0", "0", "1", "2"]), "2 ranks take turns on 1 CPU (0)"),
    (placed(["0", "1"], threads=4), "8 threads of 2 ranks take turns on 2 CPUs (0-1)"),
    (placed(["0", "1", "0-1", "4-7"]), "3 ranks take turns on 2 CPUs (0-1)"),
    (placed(["0-7"] * 12, bound=0), "12 ranks take turns on 8 CPUs (0-7)")])
def test_oversubscribed(judge, job, evidence):
    assert evidence in judge(job)["oversubscribed"]


@pytest.mark.parametrize("job", [placed(["0-3", "4-7"], threads=4), placed(["0-3"] * 4),
                                 placed(["0", "0-1"], threads=1)])
def test_ranks_that_fit_their_cpus(judge, job):
    assert judge(job) == {}


def test_unpinned(judge):
    assert judge(placed(["0-7"] * 8, bound=0)) == {
        "unpinned": "8 of 8 ranks may run anywhere: rank 0 on 8 cores in 2 NUMA domains."}
    assert judge(placed(["0-7"], threads=8, bound=0)) == {}


def test_two_ranks_on_a_workstation_are_not_told_off(judge):
    job = placed(["0-15"] * 2, cores=16, sockets=1, bound=0)
    job.gpus = [0]
    assert judge(job) == {}
    assert judge(placed(["0", "1"], cores=16, sockets=1)) == {}


def test_idle_cores(judge):
    expected = {"idle_cores": "The job holds 8 cores, but has only 2 working threads in 2 ranks."}
    assert judge(in_batch(placed(["0", "4"]))) == expected
    assert judge(placed(["0-3", "4-7"])) == expected
    assert judge(in_batch(placed(["0", "4"]), cpus=2)) == {}
    assert judge(in_batch(placed(["0-3", "4-7"], threads=4))) == {}


def asleep(switches=1000):
    job = Job()
    job.ranks["cpu_s"] = 16
    job.totals |= {"context_switches": switches, "cpu_user_time": 0.09}
    return job


def test_sleeping_ranks_idle_but_those_pushed_aside_do_not(judge):
    assert "they sleep" in judge(asleep())["idle_cores"]
    job = asleep(switches=100)
    assert list(judge(job)) == ["idle_cores"]
    job.totals["cpu_wait_time"] = 0.9
    assert list(judge(job)) == ["cpu_contention"]


def test_numa_straddle(judge):
    found = judge(placed(["0-2", "3-5", "6-7"], threads=2))
    assert list(found) == ["numa_straddle"]
    assert "1 of 3 ranks" in found["numa_straddle"] and "rank 1 " in found["numa_straddle"]
    assert judge(placed(["0-1", "2-3", "4-5", "6-7"], threads=2)) == {}


def test_slow_node(judge):
    job = waiting_for(Job(nodes=2), lambda rank: rank >= 8, 40)
    assert "slow_node" not in judge(job)
    job.rates["CPU_CLK_UNHALTED_CORE"] = [2.4e9, 1.8e9]
    text = judge(job)["slow_node"]
    assert "n0001" in text and "1.80 GHz, against 2.40 GHz" in text


def test_slow_node_without_counters(judge):
    job = waiting_for(Job(nodes=4), lambda rank: rank // 8 == 2, 40)
    job.refused = dict.fromkeys(RATES, "no PMU")
    assert "n0002" in judge(job)["slow_node"]
    assert "slow_node" not in judge(waiting_for(Job(nodes=4), lambda rank: rank % 8 == 2, 40))


def test_one_busy_rank_among_idle_ones_is_no_slow_node(judge):
    job = Job(nodes=4, ranks_per_node=2)
    work = np.array([0.01, 150, 0.001, 0.001, 0.001, 0.001, 0.001, 0.001])
    job.call("MPI_Allreduce", count=1, seconds=job.runtime - work)
    findings = judge(job)
    assert "load_imbalance" in findings and "slow_node" not in findings


def streaming(flops=0.4e9, **options):
    """38.4 GB/s on 8 cores."""
    job = Job(**options)
    job.rates |= {"CAS_COUNT_RD": 40e6, "CAS_COUNT_WR": 10e6, SCALAR: flops, VECTOR: 0}
    return job


def test_memory_bound(judge):
    text = "The job moves 38.4 GB/s, or 4.80 GB/s per core, and does only 0.100 FLOP per byte."
    assert judge(streaming(flops=0.48e9)) == {"memory_bound": text}
    assert "memory_bound" not in judge(streaming(flops=6e9))


def test_memory_bound_needs_the_jobs_own_measured_traffic(judge):
    assert "memory_bound" not in judge(streaming(ranks_per_node=2, cores=8))
    for event in ("CAS_COUNT_RD", SCALAR):
        job = streaming()
        job.refused[event] = "the counter is busy"
        assert "memory_bound" not in judge(job)


def test_low_vectorization(judge):
    job = Job()
    job.rates |= {SCALAR: 1.9e9, VECTOR: 0.1e9}
    found = judge(job)
    assert list(found) == ["low_vectorization"]
    assert "5.0%" in found["low_vectorization"] and "2.30 GFLOP/s" in found["low_vectorization"]
    job.refused[VECTOR] = "the counter is busy"
    assert judge(job) == {}


@pytest.mark.parametrize("scalar", [0, 1e6])
def test_a_job_without_much_arithmetic_needs_no_vectors(judge, scalar):
    job = Job()
    job.rates |= {SCALAR: scalar, VECTOR: 0}
    assert judge(job) == {}


@pytest.mark.parametrize("shape, leaks", [
    (lambda t: 0.2 + 0.8 * t, True),
    (lambda t: 0.2 + 0.6 * t + 0.2 * (t * 20 % 1), True),
    (lambda t: np.minimum(t * 5, 1), False),
    (lambda t: np.where(t < 0.6, 0.2, 1), False),
    (lambda t: 0.2 + 0.8 * (t * 5 % 1), False),
    (lambda t: 0.95 + 0.05 * t, False)])
def test_memory_growth(judge, shape, leaks):
    job = Job()
    job.memory_shape = shape
    assert list(judge(job)) == ["memory_growth"] * leaks


def test_idle_gpu(judge):
    job = in_batch(Job())
    job.gpus = [90, 0, 0, 0]
    assert "3 of 4 GPUs" in judge(job)["idle_gpu"]
    job.gpus = [90, 85, 40, 95]
    assert judge(job) == {}
    job.gpus, job.failures = [], {"nvidia": "NVML is not installed"}
    assert judge(job) == {}


def test_gpus_beside_a_job_on_part_of_a_node_count_only_if_they_are_its_own(judge):
    job = in_batch(placed(["0", "1"]), cpus=2)
    job.gpus = [0, 0]
    assert judge(job) == {}
    job.text["environment"]["CUDA_VISIBLE_DEVICES"] = "0,1"
    assert list(judge(job)) == ["idle_gpu"]


def test_io_bound(judge):
    job = Job()
    job.call("MPI_File_write_at", count=128, size=1 << 20, seconds=80)
    assert judge(job) == {
        "io_bound": "MPI-IO takes 50% of all time for 1.00 GiB, most of it in MPI_File_write_at."}
    job = asleep()
    job.totals["storage_write_bytes"] = 50 << 20
    found = judge(job)
    assert list(found) == ["io_bound"] and "wrote 62.5 GiB" in found["io_bound"]
    job = Job()
    job.totals["storage_write_bytes"] = 50 << 20
    assert judge(job) == {}


def test_stuck_in_mpi(judge):
    job = Job()
    job.kill({0: "MPI_Recv"} | dict.fromkeys([1, 2, 3, 5, 6], "MPI_Barrier"), seconds=120)
    job.ranks["state"][7] = FINALIZED
    found = judge(job)
    assert list(found) == ["stuck_in_mpi"]
    for part in ("6 of 8 ranks", "2 min 00 s", "rank 0 in MPI_Recv", "rank 4 outside MPI",
                 "rank 7 in MPI_Finalize", "ranks 1-3,5-6 in MPI_Barrier"):
        assert part in found["stuck_in_mpi"]


def test_a_job_that_was_killed_at_work_is_not_stuck(judge):
    job = Job()
    job.kill(dict.fromkeys(range(4), "MPI_Recv"), seconds=2)
    assert judge(job) == {}


def losing_a_rank(state, code, runtime, waited, outlived):
    """Rank 1 ends outside MPI, and the others, in a barrier, get SIGTERM `outlived` s later."""
    job = Job(ranks_per_node=4, runtime=runtime)
    job.kill(dict.fromkeys([0, 2, 3], "MPI_Barrier"), seconds=waited)
    job.ranks["code"] = 15
    job.ranks["state"][1], job.ranks["code"][1] = state, code
    job.ranks["runtime_s"][1] = job.ranks["cpu_s"][1] = runtime - outlived
    return job


@pytest.mark.parametrize("state, code", [(KILLED, 11), (KILLED, 9), (EXITED, 3), (ABORTED, 42)])
def test_waiting_for_a_dead_rank_is_no_hang(judge, state, code):
    assert judge(losing_a_rank(state, code, 1.7, waited=1, outlived=1)) == {}
    assert judge(losing_a_rank(state, code, 900, waited=600, outlived=600)) == {}
    text = judge(losing_a_rank(state, code, 900, waited=630, outlived=30))["stuck_in_mpi"]
    assert "up to 10 min 00 s" in text


def test_waiting_for_a_rank_that_then_fails_is_no_hang_but_for_one_that_is_stopped_is(judge):
    for state, code in (KILLED, 11), (EXITED, 3), (ABORTED, 42):
        assert judge(losing_a_rank(state, code, 10, waited=9, outlived=1)) == {}
    for state, code in (KILLED, 15), (EXITED, 0):
        assert "stuck_in_mpi" in judge(losing_a_rank(state, code, 10, waited=9, outlived=0.01))


# Real jobs. Others may be using the machine, so only the fault in question is looked at.

def real(folder, fault, ranks=2, binding="core", **options):
    return texts(profile(folder, *mpirun("openmpi", ranks), "--bind-to", binding,
                         program("faults.c"), fault, **options))


def test_a_real_sound_job(tmp_path):
    report = profile(tmp_path, *mpirun("openmpi", 2), "--bind-to", "core", program("faults.c"),
                     "none")
    starved = report["job"]["cpu_s"] < 0.8 * report["job"]["rank_s"]
    assert set(texts(report)) <= ({"cpu_contention"} if starved else set())


def test_a_real_imbalance(tmp_path):
    text = real(tmp_path, "imbalance")["load_imbalance"]
    assert text.startswith("Rank 1 ") and "MPI_Barrier" in text


def test_real_communication(tmp_path):
    assert "MPI_Sendrecv" in real(tmp_path, "exchange")["communication_bound"]


def test_real_sleepers(tmp_path):
    assert "they sleep" in real(tmp_path, "sleep")["idle_cores"]


def test_a_real_sleeper_does_not_wait_for_a_cpu(tmp_path):
    report = profile(tmp_path, *mpirun("openmpi", 2), "--bind-to", "core", program("faults.c"),
                     "nap")
    waits, found = report.values("cpu_wait_time", "rank"), texts(report)
    assert waits[0] < 0.5 and found["load_imbalance"].startswith("Rank 0 ")
    assert "cpu_contention" not in found or waits[0] + waits[1] > 0.4


def test_real_contention(tmp_path):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with start(*pinned, "sh", "-c", "while :; do :; done") as rival:
        try:
            report = profile(tmp_path, *mpirun("openmpi", 1), "--bind-to", "none",
                             program("faults.c"), wrapper=pinned)
        finally:
            rival.kill()
    assert "cpu_contention" in texts(report)
    job = report["job"]
    assert 0.2 < report.values("cpu_wait_time", "rank")[0] < job["rank_s"] - job["cpu_s"] + 0.1


def test_a_real_crash_is_no_hang(tmp_path):
    assert "stuck_in_mpi" not in real(tmp_path, "crash", status=None)


def test_real_unbound_ranks(tmp_path):
    cores = {Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
             for cpu in os.sched_getaffinity(0)}
    if not 2 <= len(cores) <= 4:
        pytest.skip("two ranks are judged only where they fill half of several cores")
    found = real(tmp_path, "none", binding="none")
    assert "2 of 2 ranks may run anywhere" in found["unpinned"]


def test_real_writers(tmp_path):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_oublock
    (tmp_path / "probe").write_bytes(bytes(1 << 20))
    if resource.getrusage(resource.RUSAGE_SELF).ru_oublock == before:
        pytest.skip("the temporary folder is not on storage that the kernel accounts for")
    assert "io_bound" in real(tmp_path, "write")


def test_a_real_leak(tmp_path):
    assert "rank 1 is largest" in real(tmp_path, "leak")["memory_growth"]


def test_real_ranks_on_one_cpu(tmp_path):
    found = real(tmp_path, "none", binding="none", wrapper=["taskset", "-c", "0"])
    assert "2 ranks take turns on 1 CPU (0)" in found["oversubscribed"]


def test_a_real_deadlock(tmp_path):
    text = real(tmp_path, "deadlock", status=None)["stuck_in_mpi"]
    assert "rank 0 in MPI_Recv" in text and "rank 1 in MPI_Barrier" in text
