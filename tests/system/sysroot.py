"""A saved /proc and /sys that change while a job runs, and the kernel's formats to fill them."""
import collections
import ctypes
import json
import os
import select
import struct
import time
from pathlib import Path

from harness import JOBPROF, Report, finish, mpirun, program, start

CPUS = sorted(os.sched_getaffinity(0))
# The tree's node has two more hardware threads than the job can get.
NODE_CPUS = range(CPUS[-1] + 3)


def write(root, files):
    """Replaces each file in one step, as a reader of /proc would see it. None removes one."""
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink()
        else:
            draft = root / "draft"
            draft.write_text(text if isinstance(text, str) else f"{text}\n")
            draft.rename(path)


class Job:
    """One rank that waits, under jobprof, until `end` is called."""

    def __init__(self, folder, files, config=None, watch=(), env=None, wrapper=(), launch=None):
        self.folder = Path(folder)
        self.root = self.folder / "root [1]"
        self.root.mkdir(exist_ok=True)
        write(self.root, files)
        options = ["-i", "0.03", "--counters", "none", "-o", self.folder / "job.h5"]
        if config is not None:
            if isinstance(config, dict):
                (self.folder / "collectors.json").write_text(json.dumps(config))
            options += ["-c", "collectors.json" if isinstance(config, dict) else config]
        libc = ctypes.CDLL(None)
        self.events = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        in_close_nowrite, in_open = 0x10, 0x20  # with both, the kernel merges no events
        self.watched = {
            (libc.inotify_add_watch(self.events, bytes((self.root / name).parent),
                                    in_close_nowrite | in_open), Path(name).name): name
            for name in watch}
        rank = [program("node_load.c", "mpich"), "until", "end"]
        self.process = start(*wrapper, JOBPROF, "run", *options, "--",
                             *(launch(rank) if launch else [*mpirun("mpich", 1), *rank]),
                             cwd=self.folder, env={"JOBPROF_SYSROOT": self.root} | (env or {}))

    def readings(self, timeout):
        """The watched files that have been read since the last call."""
        if not select.select([self.events], [], [], timeout)[0]:
            return []
        data, names = os.read(self.events, 1 << 20), []
        while data:
            watch, mask, _, size = struct.unpack_from("iIII", data)
            if mask & 0x10:
                names.append(self.watched.get((watch, data[16:16 + size].rstrip(b"\0").decode())))
            data = data[16 + size:]
        return names

    def settle(self):
        """Waits until a whole round lies behind each watched file. That takes three readings: the
        first may be of the old file, or part of the collector's start."""
        seen, deadline = collections.Counter(), time.monotonic() + 60
        while late := [name for name in self.watched.values()
                       if seen[name] < 3 and (self.root / name).is_file()]:
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise AssertionError(f"not read: {late}; {self.end()['notes']}")
            seen.update(self.readings(0.1))

    def change(self, files):
        write(self.root, files)
        while self.readings(0):
            pass
        self.settle()

    def end(self):
        (self.folder / "end").touch()
        finish(self.process)
        os.close(self.events)
        return Report(self.folder / "job.h5")


def play(folder, first, *changes, **options):
    """The report of a job that sees each state of the tree."""
    job = Job(folder, first, **options)
    job.settle()
    for files in changes:
        job.change(files)
    return job.end()


def notes(report, topic):
    return "\n".join(note["text"] for note in report["notes"] if note["topic"] == topic)


def failures(report):
    return {source["name"]: source["unavailable"] for source in report["sources"]}


def extremes(report, name, scope, group=None):
    """{id: (min, max)} of a gauge."""
    return {v["id"]: (v["min"], v["max"]) for v in report.metric(name, group)["values"]
            if v["scope"] == scope}


def names(report, group):
    return {m["name"] for m in report["metrics"] if m["group"] == group and m["job"] is not None}


def words(numbers):
    return " ".join(map(str, numbers))


def stat(ticks):
    """/proc/stat, with `ticks(cpu)` as each line."""
    total = [sum(column) for column in zip(*map(ticks, NODE_CPUS))]
    return (f"cpu  {words(total)}\n" + "".join(f"cpu{n} {words(ticks(n))}\n" for n in NODE_CPUS)
            + "intr 114930548 113199788 3 0\nctxt 1990473\nbtime 1062191376\n")


def schedstat(version, times):
    """/proc/schedstat, with `times(cpu)` as nanoseconds running and waiting."""
    counts = words(range(9 if version == 14 else 6))
    return f"version {version}\ntimestamp 4300\n" + "".join(
        f"cpu{n} {counts} {words(times(n))} 977\ndomain0 00000003 {words(range(36))}\n"
        for n in NODE_CPUS)


def meminfo(prefix="", **fields):
    return "".join(f"{prefix}{key + ':':<16}{value:>8}{'' if 'Pages_' in key else ' kB'}\n"
                   for key, value in fields.items())


def net_dev(interfaces, gap=" "):
    """/proc/net/dev from {name: (bytes in, packets in, bytes out, packets out)}."""
    return ("Inter-|   Receive                            |  Transmit\n"
            " face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets\n"
            + "".join(f"{name:>6}:{gap}{a} {b} 1 2 3 4 5 6 {c} {d} 7 8 9 10 11 12\n"
                      for name, (a, b, c, d) in interfaces.items()))


def diskstats(devices):
    return "".join(f"   8 {minor:7} {name} {words(row)}\n"
                   for minor, (name, row) in enumerate(devices.items()))


def rpc_nfs(counts):
    return (f"net 0 0 0 0\nrpc 99 0 99\nproc3 22 {words(range(22))}\n"
            f"proc4 {len(counts)} {words(counts)}\n")


def mountstats(*mounts):
    """/proc/self/mountstats from (export, folder, age, the eight counts)."""
    return "device proc mounted on /proc with fstype proc\n" + "".join(
        f"device {export} mounted on {folder} with fstype nfs4 statvers=1.1\n"
        f"\topts:\trw,vers=4.2\n\tage:\t{age}\n\tevents:\t{words(range(27))}\n"
        f"\tbytes:\t{words(counts)} \n\tper-op statistics\n\t        READ: 1 1 0 9 9 0 0 0 0\n\n"
        for export, folder, age, counts in mounts)


def hwmon(number, chip, *sensors, folder=""):
    """A chip's files from (label, millidegrees)."""
    base = f"sys/class/hwmon/hwmon{number}{folder}"
    files = {f"{base}/name": f"{chip}\n"}
    for index, (label, value) in enumerate(sensors, 1):
        files |= {f"{base}/temp{index}_input": value, f"{base}/temp{index}_crit": 100000}
        if label:
            files[f"{base}/temp{index}_label"] = f"{label}\n"
    return files


def ib_port(device, counts, lid="0x2f", layer="InfiniBand", state="4: ACTIVE"):
    base = f"sys/class/infiniband/{device}/ports/1"
    counters = ("port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets")
    return ({f"{base}/lid": lid + "\n", f"{base}/link_layer": layer + "\n",
             f"{base}/state": state + "\n"}
            | {f"{base}/counters/{name}": count for name, count in zip(counters, counts)})


def rapl_zone(zone, name, microjoules):
    """`zone` is "0" for a package, and "0:1" for a part of it."""
    base = f"sys/devices/virtual/powercap/intel-rapl/intel-rapl:{zone[0]}"
    base += f"/intel-rapl:{zone}" if ":" in zone else ""
    return {f"{base}/name": name + "\n", f"{base}/energy_uj": microjoules,
            f"{base}/max_energy_range_uj": 262_000_000_000}
