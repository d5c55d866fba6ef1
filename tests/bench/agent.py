#!/usr/bin/python3
"""What the node agent costs: CPU time in a job that is a minute old, memory, and journal size.

Exits with 1 if a target is missed. JOBPROF_BUILD names the build; the default is build/.
"""
import argparse
import contextlib
import ctypes
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from harness import JOBPROF, finish, mpirun, program, start  # noqa: E402

MIB = 2**20


class Agent:
    """The agent of the job whose report is `output`, with the processes that it has forked."""

    def __init__(self, output):
        self.output = output

    def pids(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if ((process / "exe").readlink().name == "jobprof-agent"
                        and bytes(self.output) in (process / "environ").read_bytes()):
                    found.append(int(process.name))
        assert found, "the agent is not running"
        return found

    def cpu_s(self):
        total, clock = 0, ctypes.c_int()
        for pid in self.pids():
            assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
            total += time.clock_gettime(clock.value)
        return total

    def resident_bytes(self):
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in self.pids())
        return pages * os.sysconf("SC_PAGESIZE")

    def journal_bytes(self):
        return max(path.stat().st_size for path in Path(f"{self.output}.parts").rglob("*"))


@contextlib.contextmanager
def waiting_job(ranks, step, *options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job = start(JOBPROF, "run", "-q", "-o", folder / "job.h5", *options, "--",
                    *mpirun("mpich", ranks), program("node_load.c", "mpich"), "sleep", 0,
                    step, "end", cwd=folder)
        try:
            assert job.stdout.readline(), "the job did not start"
            yield Agent(folder / "job.h5")
        finally:
            (folder / "end").touch()
            finish(job)


def verdict(text, met):
    print(f"{'ok    ' if met else 'MISSED'} {text}", flush=True)
    return met


def steady_cost(ranks, step, window_s):
    with waiting_job(ranks, step) as agent:
        time.sleep(60)
        before, began = agent.cpu_s(), time.monotonic()
        time.sleep(window_s)
        share = (agent.cpu_s() - before) / (time.monotonic() - began)
        resident = agent.resident_bytes()
    print(f"       CPU time in the first minute: {1000 * before:.0f} ms")
    return all([
        verdict(f"CPU in next {window_s:g} s: {share:.3%} of a core (under 0.1%)", share < 1e-3),
        verdict(f"resident memory: {resident / MIB:.1f} MiB (under 20)", resident < 20 * MIB)])


def growth(ranks, step, interval_s=0.02, samples=300):
    with waiting_job(ranks, step, "-i", interval_s) as agent:
        time.sleep(samples * interval_s)
        early, before = (agent.resident_bytes(), agent.journal_bytes()), agent.cpu_s()
        time.sleep(9 * samples * interval_s)
        late, cost = (agent.resident_bytes(), agent.journal_bytes()), agent.cpu_s() - before
    print(f"       CPU time for a sample every {interval_s} s: {1e6 * cost / 9 / samples:.0f} us")
    return all([verdict(f"{what} after {samples} and {10 * samples} samples: {a} and {b} bytes",
                        b <= 1.02 * a)
                for what, a, b in zip(("resident memory", "journal"), early, late)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--window", type=float, default=30, help="seconds to measure CPU time for")
    parser.add_argument("--polling", action="store_true", help="so that the agent watches calls")
    arguments = parser.parse_args()
    print(f"{arguments.ranks} {'polling' if arguments.polling else 'idle'} ranks", flush=True)
    step = "poll" if arguments.polling else "until"
    met = [steady_cost(arguments.ranks, step, arguments.window), growth(arguments.ranks, step)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
