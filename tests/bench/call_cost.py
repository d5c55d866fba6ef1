#!/usr/bin/env python3
"""What a profiler adds to an MPI call, to hpcc's wall time and to a rank's resident memory.

Runs bare MPI, the baseline wrapper, EZTrace if it is installed, jobprof and any other preloadable
profilers side by side. docs/performance.md describes the method.
"""
import argparse
import collections
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "system"))
from harness import LIBRARY, MPIS, run  # noqa: E402

KINDS = {"send, receive, wait or collective": (
             "Send", "Recv", "Sendrecv", "Wait", "Allreduce", "Barrier"),
         "poll": ("Test", "Testany", "Iprobe")}
# The tests choose Open MPI's transports to start faster; users do not.
DEFAULT_SETTINGS = ("env", "-u", "OMPI_MCA_pml", "-u", "OMPI_MCA_btl")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
# The example's own size, and one whose tables outgrow the caches, where a poll costs most.
HPCC_SIZES = (1000, 1500)
FEW_RUNS = {"baseline": 5, "EZTrace": 1}


def build(mpi, folder):
    program, baseline = folder / f"batches-{mpi}", folder / f"baseline-{mpi}.so"
    run(f"mpicc.{mpi}", "-O2", "-c", HERE / "batches.c", cwd=folder)
    run(f"mpif90.{mpi}", "-O2", HERE / "batches.F90", "batches.o", "-o", program, cwd=folder)
    run(f"mpicc.{mpi}", "-O2", "-shared", "-fPIC", HERE / "baseline.c", "-o", baseline)
    return program, baseline


def profilers(mpi, baseline, others):
    """{name: the words that go between the launcher and the program}"""
    libraries = {"bare": "", "baseline": baseline, "jobprof": LIBRARY}
    libraries |= {Path(path).name: Path(path).resolve() for its_mpi, path in others
                  if its_mpi == mpi}
    found = {name: ["env", f"LD_PRELOAD={path}"] for name, path in libraries.items()}
    if shutil.which("eztrace") and mpi in MPIS:
        found["EZTrace"] = ["eztrace", "-t", mpi]
    return found


def launch(mpi, ranks, *command, files=None):
    """The output and the wall time, in a folder of its own. None if the run failed."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        start = time.perf_counter()
        result = run(*DEFAULT_SETTINGS, f"mpirun.{mpi}", "-n", ranks, *command, cwd=folder,
                     status=None, timeout=600)
        wall_s = time.perf_counter() - start
        if result.returncode == 0 and "not profiled" not in result.stderr:
            return result.stdout, wall_s
        print(f"failed: {' '.join(map(str, command))}\n{result.stderr[-500:]}", file=sys.stderr)
        return None


def measure_calls(mpi, program, prefixes, runs):
    """{profiler: {(language, function) or a kind of memory: median excess over bare MPI}}"""
    values = collections.defaultdict(lambda: collections.defaultdict(list))
    for _ in range(runs):
        for name, prefix in prefixes.items():
            # A tracer would write gigabytes.
            rounds = 5 if name == "EZTrace" else 200
            output, _ = launch(mpi, 1, *prefix, program, rounds) or ("", 0)
            for language, function, profiled, bare in re.findall(
                    r"^call (\S+) (\S+) (\S+) (\S+)$", output, re.M):
                values[name][language, function].append(float(profiled) - float(bare))
            for kind, kib in re.findall(r"^memory (\w+): +(\d+) kB$", output, re.M):
                values[name][kind].append(int(kib))
    bare = values.pop("bare")
    return {name: {key: statistics.median(each) - statistics.median(bare[key])
                   for key, each in its.items()} for name, its in values.items()}


def measure_hpcc(prefixes, size, runs):
    """Bare hpcc's median seconds on a grid of 1 x 2 ranks, and {profiler: its ratios to the bare
    run of the same round}."""
    text = re.sub(r"^2( +Ps)", r"1\1", HPCC_INPUT.read_text(), flags=re.M)
    files = {"hpccinf.txt": re.sub(r"^\d+( +Ns)", rf"{size}\1", text, flags=re.M)}
    bare, ratios = [], collections.defaultdict(list)
    for round_ in range(runs):
        walls = {}
        for name in list(prefixes)[::-1 if round_ % 2 else 1]:
            if round_ < FEW_RUNS.get(name, runs):
                if result := launch("openmpi", 2, *prefixes[name], "hpcc", files=files):
                    walls[name] = result[1]
        bare.append(walls.pop("bare"))
        for name, wall_s in walls.items():
            ratios[name].append(wall_s / bare[-1])
    return statistics.median(bare), ratios


def median_and_doubt(values):
    """With half the width of the median's 95 % interval, which is that of two order statistics."""
    if len(values) < 20:
        return f"{statistics.median(values):.2f}" if values else "failed"
    ordered, low = sorted(values), int(len(values) / 2 - 0.98 * len(values) ** 0.5)
    return f"{statistics.median(values):.3f} ± {(ordered[-1 - low] - ordered[low]) / 2:.3f}"


def print_row(label, cells):
    print(f"| {label:<52} | " + " | ".join(f"{cell:>14}" for cell in cells) + " |")


def print_table(mpi, added, hpcc, detailed):
    print()
    print_row(mpi, added)
    print("|" + "-" * 54 + "|" + "---------------:|" * len(added))
    for language in ("C", "Fortran"):
        groups = {f: (f,) for kind in KINDS.values() for f in kind} if detailed else KINDS
        for label, functions in groups.items():
            cells = []
            for its in added.values():
                ratio, ns = max((its[key] / added["baseline"][key], its[key])
                                for key in ((language, function) for function in functions))
                cells.append(f"{ns:.1f} ns, {ratio:.2f}")
            print_row(f"Added per {label}, {language}", cells)
    for size, (bare_s, ratios) in hpcc.items():
        print_row(f"hpcc's wall time, N = {size}, against {bare_s:.2f} s bare",
                  [median_and_doubt(ratios[name]) for name in added])
    for kind, label in ("Rss", "Added resident memory"), ("Anonymous", "... of which anonymous"):
        print_row(label, [f"{its[kind]:.0f} KiB" for its in added.values()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpi", action="append", help="a suffix of mpicc. and mpirun.")
    parser.add_argument("--profiler", nargs=2, action="append", default=[], metavar=("MPI", "PATH"),
                        help="another library to preload, and the MPI that it was built for")
    parser.add_argument("--runs", type=int, default=11, help="of the batches, for each profiler")
    parser.add_argument("--hpcc-runs", type=int, default=120)
    parser.add_argument("--detailed", action="store_true", help="a row for each function")
    options = parser.parse_args()
    if not LIBRARY.exists():
        parser.error(f"'{LIBRARY}' does not exist; build it, or set JOBPROF_BUILD")

    print("Times: the function of each kind that fares worst, and its share of the baseline's.")
    for mpi in options.mpi or MPIS:
        with tempfile.TemporaryDirectory() as folder:
            program, baseline = build(mpi, Path(folder))
            prefixes = profilers(mpi, baseline, options.profiler)
            added = measure_calls(mpi, program, prefixes, options.runs)
            # The distribution's hpcc is built for Open MPI.
            with_hpcc = mpi == "openmpi" and shutil.which("hpcc") and HPCC_INPUT.exists()
            hpcc = {size: measure_hpcc(prefixes, size, options.hpcc_runs)
                    for size in HPCC_SIZES if with_hpcc}
        print_table(mpi, added, hpcc, options.detailed)


if __name__ == "__main__":
    main()
