"""Journals of jobs that never ran, in the format of common/journal.h, for jobs that this machine
cannot run: large ones, and those with faults of hardware that it lacks.

A new Job is a sound one. Change its members, then write() it:

    job = Job(nodes=4)
    job.call("MPI_Barrier", count=100, seconds=job.ranks["rank"] * 0.1)
    parts = job.write(folder / "job.h5")

As a program, it writes a large job: journals.py REPORT NODES [COLLECTORS_JSON]
"""
import json
import struct
import sys
import zlib
from pathlib import Path

import numpy as np

POINTS = 100
NODE, HWTHREADS, RANKS, CALLS, SIZES, SOURCE, TIMELINES, FAILURE = range(8)
SCOPES = ("hwthread", "core", "rank", "socket", "numa", "node", "device")
KINDS = ("gauge", "peak", "total", "rate", "event")
COMBINES = ("sum", "mean", "max")
STARTING, RUNNING, FINALIZED, ABORTED, EXITED, KILLED = range(6)
FAMILIES = {
    "MPI_Send": 0, "MPI_Recv": 0, "MPI_Isend": 0, "MPI_Irecv": 0, "MPI_Sendrecv": 0,
    "MPI_Wait": 1, "MPI_Waitall": 1, "MPI_Test": 2, "MPI_Iprobe": 2, "MPI_Barrier": 3,
    "MPI_Bcast": 3, "MPI_Reduce": 3, "MPI_Allreduce": 3, "MPI_Gather": 3, "MPI_Allgather": 3,
    "MPI_Alltoall": 3, "MPI_Put": 4, "MPI_File_write_at": 5, "MPI_Comm_split": 6, "MPI_Comm_dup": 6}
FUNCTIONS = list(FAMILIES)


def record(**fields):
    """A C struct, from its members' names by type."""
    return np.dtype([(name, "<" + kind.rstrip("_")) for kind, names in fields.items()
                     for name in names.split()])


HWTHREAD = record(i4="id core socket numa allowed")
RANK = record(i4="rank pid state code program current_call threads bound",
              f8="runtime_s cpu_s mpi_s max_rss_bytes current_call_s overhead_s")
CALL = record(i4="rank function", u8="count bytes", f8="time_s")
SIZE = record(i4="rank", u2="function bin", u8="count")
SERIES = record(u2="measure scope", i4="id", f8="amount seconds min max")
TIMELINE = np.dtype(record(u2="measure scope", i4="id", f8="step_s").descr
                    + [("points", "<f4", POINTS)])

OVERVIEW = Path(__file__).resolve().parents[2] / "groups/builtin/skylakeX/overview.json"
# Per second and hardware thread or socket: 2 instructions per cycle at 2.4 GHz, 10 GFLOP/s of which
# 80% of the instructions are vector ones, 0.768 GB/s on each memory channel, and 150 W.
RATES = {
    "INSTR_RETIRED_ANY": 4.8e9, "CPU_CLK_UNHALTED_CORE": 2.4e9, "CPU_CLK_UNHALTED_REF": 2e9,
    "FP_ARITH_INST_RETIRED_SCALAR_DOUBLE": 10e9 / 17,
    "FP_ARITH_INST_RETIRED_256B_PACKED_DOUBLE": 40e9 / 17,
    "CAS_COUNT_RD": 8e6, "CAS_COUNT_WR": 4e6, "PWR_PKG_ENERGY": 150, "PWR_DRAM_ENERGY": 20}


def rows(dtype, length, **columns):
    table = np.zeros(length, dtype)
    for name, values in columns.items():
        table[name] = values
    return table


def chunk(kind, text=None, records=b""):
    text = b"" if text is None else json.dumps(text).encode()
    data = records if isinstance(records, bytes) else records.tobytes()
    header = struct.pack("<4sHHII", b"JPRF", 1, kind, len(text), len(data))
    return header + struct.pack("<I", zlib.crc32(header + text + data)) + text + data


def plan_of(config, group):
    """The journal's form of the "likwid" section of the collectors.json at `config`."""
    section = json.loads(Path(config).read_text())["likwid"]

    def metrics(entries):
        return [{"group": group, "name": m["name"], "unit": m.get("unit", ""), "calc": True,
                 "formula": m["calc"], "publish": m.get("publish", True),
                 "invalid_to_zero": section.get("invalid_to_zero", False)} for m in entries]

    return {"sets": [{"group": group, "events": list(s["events"].items()),
                      "metrics": metrics(s["metrics"])} for s in section["eventsets"]],
            "globals": metrics(section.get("globalmetrics", [])), "files": [], "notes": []}


class Source:
    """One source's chunks on one node."""

    def __init__(self, job, name):
        self.job, self.text = job, {"name": name, "notes": [], "devices": [], "measures": []}
        self.series, self.timelines = [np.zeros(0, SERIES)], [np.zeros(0, TIMELINE)]

    def measure(self, name, unit, kind, combine="sum", **more):
        self.text["measures"].append({"name": name, "unit": unit, "kind": KINDS.index(kind),
                                      "combine": COMBINES.index(combine), **more})

    def put(self, scope, ids, levels, shape=None, coverage=1.0):
        """Values of the last measure: a gauge's level, or the amount per second of anything else.
        With a `shape`, a function of the share of the run that is over, it has timelines too."""
        job = self.job
        key = {"measure": len(self.text["measures"]) - 1, "scope": SCOPES.index(scope), "id": ids}
        levels = np.broadcast_to(levels, len(ids))
        curve = job.curve(shape or steady)
        seconds = job.runtime * coverage
        self.series.append(rows(SERIES, len(ids), **key, seconds=seconds,
                                amount=levels * np.nanmean(curve) * seconds,
                                min=levels * np.nanmin(curve), max=levels * np.nanmax(curve)))
        if shape:
            self.timelines.append(rows(TIMELINE, len(ids), **key, step_s=job.step,
                                       points=np.outer(levels, curve)))

    def chunks(self):
        return (chunk(SOURCE, self.text, np.concatenate(self.series))
                + chunk(TIMELINES, None, np.concatenate(self.timelines)))


def steady(progress):
    return np.ones_like(progress)


def waves(progress):
    return 1 + 0.3 * np.sin(6 * np.pi * progress)


class Job:
    """Ranks bound to one core each, in order. A socket is a NUMA domain, and has no SMT."""

    def __init__(self, nodes=1, ranks_per_node=8, sockets=2, cores=None, runtime=160.0):
        self.nodes, self.per_node, self.sockets = nodes, ranks_per_node, sockets
        self.cores = cores or ranks_per_node
        self.runtime, self.run, self.start_time = runtime, "4711.0", 1.8e9
        self.hosts = [f"n{n:04}" for n in range(nodes)]
        self.missing_nodes = set()
        self.text = {"tag": "", "user": "u01", "directory": "/scratch/u01", "program": "solver",
                     "command": "./solver -n 4096", "mpi_library": "Open MPI v4.1.4",
                     "cpu": "Generated CPU", "kernel": "6.1.0", "environment": {}, "notes": []}
        count = nodes * ranks_per_node
        self.ranks = rows(RANK, count, rank=np.arange(count), pid=1000 + np.arange(count),
                          state=FINALIZED, current_call=-1, threads=1, bound=1, runtime_s=runtime,
                          cpu_s=runtime, max_rss_bytes=200 << 20, overhead_s=1e-4)
        self.cpus = [str(r % self.cores) for r in range(ranks_per_node)]  # the same on each node
        self.calls = {}
        self.call("MPI_Allreduce", count=1000, size=1 << 16, seconds=0.02 * runtime)

        self.plan = plan_of(OVERVIEW, "overview")
        self.rates = dict(RATES)  # by event: a number, or one for each node; others count 0
        self.refused = {}  # reasons, by event
        # Per rank and second.
        self.totals = {"cpu_user_time": 0.99, "cpu_system_time": 0.01, "context_switches": 100,
                       "involuntary_switches": 90, "migrations": 0, "storage_read_bytes": 0,
                       "storage_write_bytes": 0, "cpu_wait_time": 0}
        self.shape = steady  # of the events and the time in MPI
        self.memory_shape = steady  # times max_rss_bytes
        self.gpus = []  # the utilization of each GPU of a node, in percent
        self.failures = {}  # reasons, by source

    @property
    def step(self):
        return 0.1 * 2 ** max(0, int(np.ceil(np.log2(self.runtime / (0.1 * POINTS)))))

    def curve(self, shape):
        progress = np.arange(POINTS) * self.step / self.runtime
        return np.where(progress < 1, shape(progress), np.nan)

    def call(self, name, count, size=None, seconds=0.0):
        """Sets every rank's calls of one function. Each argument is a number, or one per rank."""
        ranks, function = self.ranks["rank"], FUNCTIONS.index(name)
        calls = rows(CALL, len(ranks), rank=ranks, function=function, count=count,
                     bytes=count * (size or 0), time_s=seconds)
        sizes = rows(SIZE, len(ranks), rank=ranks, function=function,
                     bin=(size or 0).bit_length(), count=0 if size is None else count)
        self.calls[name] = calls, sizes
        self.ranks["mpi_s"] = sum(each["time_s"] for each, _ in self.calls.values())

    def kill(self, calls=(), seconds=0.0):
        """Ends the job by SIGKILL. `calls` maps ranks to the function that they had been in."""
        self.ranks["state"], self.ranks["code"] = KILLED, 9
        for rank, name in dict(calls).items():
            self.ranks["current_call"][rank] = FUNCTIONS.index(name)
            self.ranks["current_call_s"][rank] = seconds
        for name in set(dict(calls).values()):
            inside = self.ranks["current_call"] == FUNCTIONS.index(name)
            self.call(name, count=inside * 1, seconds=inside * seconds)

    def process(self, ranks):
        source = Source(self, "process")
        for name, level in self.totals.items():
            unit = "s" if name.endswith("_time") else "bytes" if name.endswith("_bytes") else ""
            source.measure(name, unit, "total")
            source.put("rank", ranks["rank"], level)
            source.put("node", [0], level * len(ranks), steady)
        source.measure("rss", "bytes", "peak")
        source.put("rank", ranks["rank"], ranks["max_rss_bytes"], self.memory_shape)
        source.put("node", [0], ranks["max_rss_bytes"].sum(), self.memory_shape)
        source.measure("mpi_share", "%", "gauge", "mean")
        shares = 100 * ranks["mpi_s"] / ranks["runtime_s"]
        source.put("rank", ranks["rank"], shares, self.shape)
        source.put("node", [0], shares.mean(), self.shape)
        return source

    def counters(self, node, hwthreads):
        source = Source(self, "likwid")
        coverage = 1 / max(len(self.plan["sets"]), 1)
        for s, event_set in enumerate(self.plan["sets"]):
            for e, (counter, name) in enumerate(event_set["events"]):
                refusal = {"unavailable": self.refused[name]} if name in self.refused else {}
                source.measure(f"{name}:{counter}", "", "event", set=s, event=e, **refusal)
                if refusal:
                    continue
                rate = np.broadcast_to(self.rates.get(name, 0), self.nodes)[node]
                if counter.startswith(("FIXC", "PMC")):
                    source.put("hwthread", hwthreads["id"], rate, coverage=coverage)
                    units = len(hwthreads)
                else:
                    sockets = np.unique(hwthreads["socket"])
                    source.put("socket", sockets, rate, self.shape, coverage)
                    units = len(sockets)
                source.put("node", [0], rate * units, self.shape, coverage)
        return source

    def nvidia(self):
        source = Source(self, "nvidia")
        source.text["devices"] = [str(gpu) for gpu in range(len(self.gpus))]
        source.measure("nv_util", "%", "gauge", "mean")
        source.put("device", range(len(self.gpus)), self.gpus, steady)
        source.put("node", [0], np.mean(self.gpus), steady)
        return source

    def journal(self, node):
        mine = slice(node * self.per_node, (node + 1) * self.per_node)
        ranks, ids = self.ranks[mine], np.arange(self.cores)
        sockets = ids * self.sockets // self.cores
        hwthreads = rows(HWTHREAD, self.cores, id=ids, core=ids, socket=sockets, numa=sockets,
                         allowed=1)
        ends = [[int(cpu) for cpu in cpus.split("-")] for cpus in self.cpus]
        used = sorted({cpu for end in ends for cpu in range(end[0], end[-1] + 1)})
        calls, sizes = (np.stack([pair[i][mine] for pair in self.calls.values()], 1).ravel()
                        for i in (0, 1))
        sources = [self.process(ranks), self.counters(node, hwthreads[used])]
        if self.gpus:
            sources.append(self.nvidia())
        return b"".join([
            chunk(NODE, self.text | {"run": self.run, "host": self.hosts[node], "plan": self.plan},
                  struct.pack("<6d4i", self.start_time, self.runtime, 2e9, 256 << 30,
                              self.runtime / 1000, 8 << 20, len(self.ranks), self.per_node,
                              RUNNING not in ranks["state"], 0)),
            chunk(HWTHREADS, None, hwthreads),
            chunk(RANKS, {"hwthreads": self.cpus, "programs": [self.text["program"]],
                          "functions": list(FAMILIES.items())}, ranks),
            chunk(CALLS, None, calls[calls["count"] > 0]),
            chunk(SIZES, None, sizes[sizes["count"] > 0]),
            *(source.chunks() for source in sources),
            *(chunk(FAILURE, {"name": name, "failure": why})
              for name, why in self.failures.items())])

    def write(self, report):
        """Writes the parts of `report`, and returns their folder."""
        folder = Path(f"{report}.parts")
        folder.mkdir(mode=0o700, parents=True)
        for node in sorted(set(range(self.nodes)) - self.missing_nodes):
            name = f"{self.run}+{self.ranks['rank'][node * self.per_node]:08}+n{node}.final"
            (folder / name).write_bytes(self.journal(node))
        return folder


def large_job(nodes, config=None):
    """128 ranks on each node, with 20 MPI functions, uneven load and full timelines."""
    job = Job(nodes, 128, runtime=5120.0)
    if config:
        job.plan = plan_of(config, "likwid")
    random = np.random.default_rng(1)
    slack = random.uniform(0.2, 1, len(job.ranks))
    for i, name in enumerate(FUNCTIONS):
        size = 8 << i if FAMILIES[name] in (0, 3, 4, 5) and name != "MPI_Barrier" else None
        seconds = job.runtime * (0.3 * slack if name == "MPI_Allreduce"
                                 else random.uniform(0.001, 0.005, len(job.ranks)))
        job.call(name, random.integers(1000, 2000, len(job.ranks)), size, seconds)
    job.ranks["max_rss_bytes"] *= random.uniform(1, 2, len(job.ranks))
    job.rates = {name: rate * random.uniform(0.97, 1.03, nodes) for name, rate in RATES.items()}
    job.shape = waves
    return job


if __name__ == "__main__":
    print(large_job(int(sys.argv[2]), *sys.argv[3:]).write(sys.argv[1]))
