#!/usr/bin/python3
"""The time and memory of the writer and of every command, on generated jobs of 128 ranks a node.

JOBPROF_BUILD names the build; the default is build/.
"""
import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
from harness import JOBPROF, ROOT  # noqa: E402

COMMANDS = {
    "merge": ["merge", "--keep", "-o", "again.h5", "job.h5.parts"],
    "report, from the parts": ["report", "job.h5.parts"],
    "report": ["report", "job.h5"],
    "report --by rank": ["report", "--by", "rank", "job.h5"],
    "report --metric, a new one": ["report", "--metric", "cpi=FIXC1/FIXC0", "job.h5"],
    "compare": ["compare", "job.h5", "job.h5"],
    "export html": ["export", "--format", "html", "job.h5"],
    "export json": ["export", "--format", "json", "job.h5"],
    "export csv": ["export", "--format", "csv", "job.h5"],
    "export clustercockpit": ["export", "--format", "clustercockpit", "-o", "archive", "job.h5"],
}


def measure(folder, *arguments):
    """The least wall time of three runs, and the peak memory, which is at least this script's."""
    best = float("inf")
    for _ in range(3):
        (folder / "again.h5").unlink(missing_ok=True)
        shutil.rmtree(folder / "archive", ignore_errors=True)
        begun = time.perf_counter()
        child = subprocess.Popen([JOBPROF, *arguments], cwd=folder, stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, arguments
        best = min(best, time.perf_counter() - begun)
    return f"{best:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def generate(folder, nodes, config):
    folder.mkdir()
    for command in (
        [sys.executable, "-B", ROOT / "tests/system/journals.py", "job.h5", str(nodes), config],
        [JOBPROF, "merge", "--keep", "job.h5.parts"],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[8, 102, 1024])
    parser.add_argument("--config", type=Path, default=ROOT / "examples/collectors.json")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as top:
        jobs = [
            generate(Path(top, str(nodes)), nodes, options.config.resolve())
            for nodes in options.nodes
        ]
        print("| Ranks |", " | ".join(f"{128 * nodes:,}" for nodes in options.nodes), "|")
        print("|---" * (len(jobs) + 1) + "|")
        sizes = [
            (job / "job.h5").stat().st_size / (128 * nodes)
            for job, nodes in zip(jobs, options.nodes)
        ]
        print("| Report size a rank |", " | ".join(f"{size:.0f} B" for size in sizes), "|")
        for name, arguments in COMMANDS.items():
            print(
                f"| `{name}` |",
                " | ".join(measure(job, *arguments) for job in jobs),
                "|",
                flush=True,
            )

        many = Path(top, "many")
        many.mkdir()
        for i in range(1000):
            shutil.copy(jobs[0] / "job.h5", many / f"{i}.h5")
        print("\n`list` over 1,000 reports:", measure(many, "list", "."))


if __name__ == "__main__":
    main()
