"""Every node collector against saved trees that change during the run."""
import json
import os

import pytest
from harness import sample
from pytest import approx
from sysroot import (CPUS, NODE_CPUS, diskstats, extremes, failures, hwmon, ib_port, meminfo,
                     mountstats, names, net_dev, notes, play, rapl_zone, rpc_nfs, schedstat, stat)

LUSTRE = "sys/kernel/debug/lustre/llite/work-ffff8800/stats"
CLOCK = "sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq"
DOMAIN = "sys/devices/system/node/node{}/meminfo"
# One file of each collector that reads files every round.
WATCH = {
    "cpustat": "proc/stat", "loadavg": "proc/loadavg", "schedstat": "proc/schedstat",
    "memstat": "proc/meminfo", "netstat": "proc/net/dev", "iostat": "proc/diskstats",
    "nfs4stat": "proc/net/rpc/nfs", "nfsiostat": "proc/self/mountstats", "lustrestat": LUSTRE,
    "cpufreq": CLOCK.format(CPUS[0]), "cpufreq_cpuinfo": "proc/cpuinfo",
    "tempstat": "sys/class/hwmon/hwmon1/temp1_input",
    "ibstat": "sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data",
    "rapl": "sys/devices/virtual/powercap/intel-rapl/intel-rapl:0/energy_uj",
}
BOTH = {"send_abs_values": True, "send_derived_values": True}


def node(n):
    """A present-day node at step n = 0, 1, 2. Most counters grow evenly with n."""
    def disk(factor):
        return [1000 + n * factor * column for column in range(1, 18)]

    def nfs(factor):
        return [500 + n * factor * column for column in range(1, 9)]

    sda = disk(10)
    sda[8] = (7, 2, 4)[n]  # in flight
    sda[10] = (2**32 - 100, 50, 300)[n]
    operations = [100 + n * position for position in range(69)]
    operations[2] = (2**32 - 5, 5, 15)[n]
    clocks = {cpu: (1200, 3000, 2000)[n] + cpu for cpu in NODE_CPUS}
    files = {
        # iowait steps back at the end, as the kernel's may.
        "proc/stat": stat(lambda cpu: [
            9000 + n * 40 * (cpu + 1), 80 + n * 2, 700 + n * 10, 50000 + n * 20,
            (3000, 3012, 3011)[n], 5 + n, 6 + n * 3, 7 + n * 4, 8 + n * 5, 9]),
        "proc/loadavg": f"{(0.5, 72.25, 8)[n]:.2f} 1.50 2.75 {3 + n}/412 9001\n",
        "proc/schedstat": schedstat(17, lambda cpu: (10**13 + n * 10**8 * (cpu + 1), n * 10**8)),
        "proc/cpuinfo": "".join(f"processor\t: {cpu}\nmodel\t: A: B\ncpu MHz\t\t: {mhz}.500\n\n"
                                for cpu, mhz in clocks.items()),
        "proc/meminfo": meminfo(
            MemTotal=1_000_000, MemFree=(800_000, 300_000, 700_000)[n], MemAvailable=850_000,
            Buffers=1000, Cached=50_000, SwapCached=3, Active=11, **{"Active(anon)": 12},
            Shmem=20_000, SReclaimable=4000, HugePages_Total=16, Hugepagesize=2048),
        "proc/net/dev": net_dev({
            "lo": [n * 10**9] * 4,
            "eth0": (2**53 + 1 + n * 1001, 10 + n, 20 + n * 2000, 30 + n * 2),
            "eth1": ((2**32 - 100, 400, 900)[n], 10 + n, (2**64 - 1, 0, 9)[n], 30 + n),  # wraps
            "eth2": ((3 * 10**9, 70, 100)[n], (10**6, 1, 2)[n], (5, 60, 80)[n], 0),  # is reset
            "bond0": (n * 1501, n * 2, n * 2005, n * 3),
            "bond0.7": (n * 300, n, n * 400, n),
            "docker0": [n * 77] * 4}),
        "sys/class/net/bond0/bonding/slaves": "eth0 eth1\n",
        "sys/class/net/bond0.7/lower_bond0/ifindex": 5,
        "proc/diskstats": diskstats({
            "loop0": disk(1000), "sda": sda, "sda1": disk(9), "sdaa": disk(1),
            "nvme0n1": disk(2), "nvme0n1p1": disk(2), "nvme0n10": disk(3),
            "nvme1c1n1": disk(4), "nvme1n1": disk(4), "dm-0": disk(9), "bcache0": disk(1),
            "zram0": disk(500)}),
        "sys/block/bcache0/slaves/sdaa/dev": "65:160\n",
        "sys/block/nvme1c1n1/hidden": 1,
        "proc/self/mounts": (
            "/dev/sda1 / xfs rw 0 0\n/dev/sda1 /again xfs rw 0 0\n/dev/sda2 /boot/efi vfat rw 0 0\n"
            "/dev/loop0 /snap squashfs ro 0 0\nhome:/h /home nfs4 rw 0 0\n"
            "/dev/dm-0 /local\\040reboot ext4 rw 0 0\n/dev/sdb /hidden xfs rw 0 0\n"
            "home:/x /hidden nfs4 rw 0 0\n"),
        "local reboot/file": "",
        "proc/net/rpc/nfs": rpc_nfs(operations),
        "proc/self/mountstats": mountstats(
            ("home:/h", "/home", 9000, nfs(100)), ("home:/h/sub", "/bound", 8000, nfs(100)),
            ("apps:/a", "/my\\040apps", 7000, nfs(1)),
            *[("auto:/p", "/project", 600 * (n - 1), [n * 4000] * 8)] * (n > 0)),
        "proc/self/mountinfo": "".join(
            f"30 1 0:{minor} / {folder} rw shared:1 - nfs4 server:/ rw\n" for minor, folder in
            ((50, "/home"), (50, "/bound"), (51, "/my\\040apps"), (52, "/project"))),
        # Lustre lists no writes until there has been one.
        LUSTRE: ("snapshot_time             1700000000.5 secs.nsecs\n"
                 f"read_bytes                {10 + n * 3} samples [bytes] 1 9 {99 + n * 4096} 7\n"
                 + f"write_bytes               {n * 2} samples [bytes] 1 9 {n * 512} 7\n" * (n > 0)
                 + f"read                      {n * 50} samples [usecs] 1 9 {n * 999} 7\n"
                 f"open                      {4 + n * 6} samples [usecs] 1 9 88 7\n"),
    }
    files |= {f"sys/class/net/eth{i}/device/vendor": "0x8086\n" for i in range(3)}
    files |= {CLOCK.format(cpu): mhz * 1000 for cpu, mhz in clocks.items()}
    for domain in (0, 2):
        files[DOMAIN.format(domain)] = "\n" + meminfo(
            f"Node {domain} ", MemTotal=500_000, MemFree=400_000 - n * domain * 1000, MemUsed=1,
            FilePages=25_000, Shmem=10_000, SReclaimable=2000, HugePages_Total=8)
    files |= hwmon(1, "coretemp", ("Package id 0", (40000, 71500, 60000)[n]), ("Core 0", 38000))
    files |= hwmon(2, "coretemp", ("Package id 1", 50000), ("Core 0", 48000))
    files |= hwmon(10, "acpitz", (None, -2500), (None, 27500))
    files |= hwmon(3, "nvme", ("Composite", 33000), ("Sensor 1", ""))
    files |= ib_port("mlx5_0", (2**40 + n * 250, n * 500, n * 3, n * 4))
    files |= ib_port("mlx5_1", [n * 9] * 4, lid="0x0", state="2: INIT")
    files |= ib_port("roce0", [n * 10] * 4, lid="0x0", layer="Ethernet")
    files |= rapl_zone("0", "package-0", (261_990_000_000, 20_000_000, 90_000_000)[n])
    files |= rapl_zone("0:0", "core", n * 30_000_000) | rapl_zone("0:1", "dram", n * 5_000_000)
    return files | rapl_zone("1", "psys", n * 200_000_000)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    config = {name: {} for name in WATCH} | {
        "diskstat": {},
        "memstat": {"numa_stats": True},
        "netstat": BOTH | {"include_devices": ["bond0", "bond0.7", "eth0", "eth1", "eth2", "eth9"]},
        "ibstat": BOTH | {"send_total_values": True},
        "nfsiostat": BOTH,
        "lustrestat": BOTH | {"send_diff_values": True},
        "tempstat": {"report_critical_temperature": True, "tag_override": {
            "hwmon1": {"type": "socket", "type-id": "0"},
            "hwmon2": {"type": "socket", "type-id": "1"}}}}
    return play(tmp_path_factory.mktemp("full"), *map(node, range(3)), config=config,
                watch=WATCH.values())


def job(report, name, group=None):
    return report.metric(name, group)["job"]


def over_the_run(report, amount):
    """The rate of `amount`. A collector's first and last readings are only near the job's ends."""
    return approx(amount / report["job"]["runtime_s"], rel=0.5)


def test_every_collector_runs_without_complaint(full):
    assert not set(failures(full)) & {*WATCH, "diskstat"}
    assert not [note for note in full["notes"] if note["topic"] in {*WATCH, "diskstat"}]


def test_cpustat_covers_the_jobs_hardware_threads(full):
    system = full.values("cpu_system", "hwthread")
    assert sorted(system) == CPUS
    assert system[CPUS[0]] == over_the_run(full, 20 * 100 / os.sysconf("SC_CLK_TCK"))
    for cpu in CPUS:
        user = 80 * (cpu + 1)
        ticks = dict(user=user, nice=4, idle=40, iowait=12, irq=2, softirq=6, steal=8, guest=10,
                     guest_nice=0, used=user + 4 + 20 + 2 + 6)
        assert {name: full.values(f"cpu_{name}", "hwthread")[cpu] / system[cpu] * 20
                for name in ticks} == approx(ticks)
    assert job(full, "cpu_user") == approx(
        sum(full.values("cpu_user", "hwthread").values()) / len(CPUS))
    assert job(full, "num_cpus") == approx(len(NODE_CPUS))


def test_schedstat_adds_running_and_waiting(full):
    load = full.values("cpu_load_core", "hwthread")
    first = CPUS[0]
    assert load[first] == over_the_run(full, 0.2 * (first + 2))
    assert load == approx({cpu: load[first] * (cpu + 2) / (first + 2) for cpu in CPUS})


def test_loadavg(full):
    assert extremes(full, "load_one", "node") == {0: (0.5, 72.25)}
    assert 0.5 < job(full, "load_one") < 72.25
    assert extremes(full, "proc_run", "node") == {0: (3, 5)}
    assert [job(full, name) for name in ("load_five", "load_fifteen", "proc_total")] == approx(
        [1.5, 2.75, 412])


def test_clocks(full):
    assert extremes(full, "cpufreq", "hwthread", "cpufreq") == {
        cpu: ((1200 + cpu) * 1e6, (3000 + cpu) * 1e6) for cpu in CPUS}
    assert extremes(full, "cpufreq", "hwthread", "cpufreq_cpuinfo") == {
        cpu: (1200.5 + cpu, 3000.5 + cpu) for cpu in CPUS}


def test_memstat_counts_shared_memory_but_no_cache(full):
    assert extremes(full, "mem_used", "node") == {0: (165_000, 665_000)}
    assert max(full.metric("mem_used")["timeline"]["points"]) == 665_000
    assert extremes(full, "mem_used", "numa") == {0: (83_000, 83_000), 2: (83_000, 87_000)}
    expected = dict(mem_total=1_000_000, mem_cached=50_000, mem_active=11, mem_hugepages_total=16)
    assert {name: job(full, name) for name in expected} == approx(expected)
    assert job(full, "mem_dirty") is None and full.metric("mem_dirty")["unavailable"]


def test_memory_on_the_cpus_own_lists_is_free(tmp_path):
    zones = "".join(
        f"Node {domain}, zone   Normal\n  pages free     9\n  pagesets\n" + "".join(
            f"    cpu: {cpu}\n      count:    {pages}\n      high:     9\n      high_max: 99\n"
            for cpu, pages in enumerate(counts))
        for domain, counts in ((0, (100, 20)), (2, (3, 0))))
    report = play(tmp_path, node(0) | {"proc/zoneinfo": zones}, watch=["proc/meminfo"],
                  config={"memstat": {"numa_stats": True}})
    page = os.sysconf("SC_PAGESIZE") // 1024
    assert job(report, "mem_used") == 165_000 - 123 * page
    assert report.values("mem_used", "numa") == {0: 83_000 - 120 * page, 2: 83_000 - 3 * page}


def test_netstat_handles_wraps_resets_and_stacked_interfaces(full):
    assert full.values("net_bytes_in", "device") == {
        "eth0": 2002, "eth1": 1000, "eth2": 100, "bond0": 3002, "bond0.7": 600}
    assert full.values("net_bytes_out", "device") == {
        "eth0": 4000, "eth1": 10, "eth2": 80, "bond0": 4010, "bond0.7": 800}
    assert [job(full, f"net_{name}") for name in ("bytes_in", "bytes_out", "pkts_in", "pkts_out")
            ] == [3102, 4090, 6, 6]
    assert job(full, "net_bytes_in_bw") == over_the_run(full, 3102)
    assert job(full, "net_bytes_out_bw") / job(full, "net_bytes_in_bw") == approx(4090 / 3102)


def test_ibstat(full):
    assert full.values("ib_recv", "device") == {"mlx5_0:1": 2000, "roce0:1": 80}
    expected = dict(ib_xmit=4080, ib_total=6160, ib_recv_pkts=26, ib_xmit_pkts=28, ib_total_pkts=54)
    assert {name: job(full, name) for name in expected} == expected
    assert job(full, "ib_xmit_bw") == over_the_run(full, 4080)


def test_iostat_adds_whole_disks_only(full):
    assert full.values("io_reads", "device") == {
        "sda": 20, "sda1": 18, "sdaa": 2, "nvme0n1": 4, "nvme0n1p1": 4, "nvme0n10": 6,
        "nvme1c1n1": 8, "nvme1n1": 8, "dm-0": 18, "bcache0": 2}
    columns = dict(io_reads=1, io_read_sectors=3, io_writes=5, io_writes_sectors=7, io_ioops_ms=10,
                   io_discards=12, io_flushes_ms=17)
    assert {name: job(full, name) / 40 for name in columns} == columns
    assert full.values("io_ioops_weighted_ms", "device")["sda"] == 400
    assert extremes(full, "io_ioops", "device")["sda"] == (2, 7)


def test_diskstat_takes_each_local_file_system_once(full):
    disk = os.statvfs(full.path)
    size = disk.f_blocks * disk.f_frsize / 1e9
    assert full.values("disk_total", "device") == approx({"/dev/sda1": size, "/dev/dm-0": size})
    free = full.values("disk_free", "device")["/dev/sda1"]
    assert free == approx(disk.f_bfree * disk.f_frsize / 1e9, abs=0.05 * size)
    assert job(full, "part_max_used") == approx(100 * (1 - free / size), abs=1)


def test_nfs4stat(full):
    expected = dict(read=2, write=20, open=8, getattr=36, secinfo=72, total=68 * 69 - 4 + 20)
    assert {name: job(full, f"nfs4_{name}") for name in expected} == expected


def test_nfsiostat_counts_bind_mounts_once_and_new_mounts_from_zero(full):
    assert full.values("nfsio_nread", "device") == {"/home": 200, "/my apps": 2, "/project": 8000}
    assert job(full, "nfsio_nfswrite") == 202 * 6 + 8000
    assert job(full, "nfsio_pagewrite") == 202 * 8 + 8000


def test_lustrestat(full):
    expected = dict(read_bytes=8192, write_bytes=1024, read_requests=6, write_requests=4, open=12,
                    close=0, read_bytes_diff=8192, open_diff=12)
    assert {name: job(full, f"lustre_{name}") for name in expected} == expected
    assert job(full, "lustre_read_bw") == over_the_run(full, 8192)


def test_tempstat_overrides_whole_path_components(full):
    assert extremes(full, "temp_package_id_0", "socket") == {0: (40, 71.5)}
    assert full.values("temp_core_0", "socket") == approx({0: 38, 1: 48})
    assert job(full, "temp_core_0") == approx(43)
    assert full.values("temp_acpitz", "device") == approx({"hwmon10": -2.5, "hwmon10/temp2": 27.5})
    assert full.values("crit_temp_package_id_1", "socket") == approx({1: 100})
    assert job(full, "temp_nvme_composite") == approx(33)
    assert "temp2_input: empty" in full.metric("temp_nvme_sensor_1")["unavailable"]


def test_rapl_adds_packages_and_memory(full):
    assert full.values("rapl_energy", "device") == approx(
        {"package-0": 100, "package-0/core": 60, "package-0/dram": 10, "psys": 400})
    assert job(full, "rapl_energy") == approx(110)
    assert job(full, "rapl_average_power") == over_the_run(full, 110)


@pytest.mark.parametrize("vendor, joules", [("0000", 40), ("0002", 20)], ids=["Intel", "AMD"])
def test_rapl_adds_dies_only_where_they_have_their_own_counters(tmp_path, vendor, joules):
    def zones(n):
        files = {"sys/devices/system/cpu/modalias": f"cpu:type:x86,ven{vendor}fam0019mod0011\n"}
        for zone in range(4):
            files |= rapl_zone(str(zone), f"package-{zone // 2}-die-{zone}", n * 10**7)
        return files

    report = play(tmp_path, zones(0), zones(1), config={"rapl": {}},
                  watch=[name for name in zones(0) if name.endswith("/energy_uj")])
    assert job(report, "rapl_energy") == approx(joules)


def test_omni_path_counts_flits_of_eight_bytes(tmp_path):
    before, after = ib_port("hfi1_0", [5] * 4), ib_port("hfi1_0", [105, 205, 8, 9])
    report = play(tmp_path, before, after, config={"ibstat": {}},
                  watch=[name for name in after if "/counters/" in name])
    assert [job(report, f"ib_{name}") for name in ("recv", "xmit", "recv_pkts")] == [800, 1600, 3]


def test_without_a_configuration_the_main_metrics_are_on(tmp_path):
    watch = {name: path for name, path in WATCH.items() if name != "cpufreq_cpuinfo"}
    report = play(tmp_path, *map(node, range(3)), watch=watch.values())
    assert all(names(report, group) for group in (*watch, "diskstat"))
    assert names(report, "cpustat") == {"cpu_user", "cpu_system", "cpu_iowait", "cpu_used"}
    assert names(report, "tempstat") == {"temp_package_id_0", "temp_package_id_1", "temp_acpitz"}
    assert not names(report, "cpufreq_cpuinfo")
    assert report.values("net_bytes_in", "device") == {"eth0": 2002, "eth1": 1000, "eth2": 100}
    assert report.values("io_read_sectors", "device") == {
        "sda": 60, "sdaa": 6, "nvme0n1": 12, "nvme0n10": 18, "nvme1c1n1": 24}
    assert job(report, "net_bytes_in") == 3102


def test_old_kernel_formats(tmp_path):
    lustre = "proc/fs/lustre/llite/old-ffff/stats"

    def old(n):
        return {
            "proc/stat": stat(lambda cpu: [n * 30, 0, n * 10, n * 60, 0, 0, 0]),
            "proc/schedstat": schedstat(14, lambda cpu: (n * 10**9, n * 10**9)),
            "proc/meminfo": meminfo(MemTotal=1000, MemFree=600 - n * 100, Buffers=10, Cached=90),
            "proc/net/dev": net_dev({"eth0": [123456789 + n * 5] * 4, "lo": [n] * 4}, gap=""),
            "proc/diskstats": diskstats({"cciss/c0d0": [n * 2] * 11, "cciss/c0d0p1": [n] * 11,
                                         "hda": [n * 3] * 15, "hda1": [n] * 4}),
            "proc/net/rpc/nfs": rpc_nfs([n] * 35),
            lustre: f"read_bytes {n} samples [bytes] 0 9 {n * 70}\nopen {n * 2} samples [regs]\n",
        } | hwmon(0, "k10temp", (None, 45125), folder="/device")

    groups = ("cpustat", "schedstat", "memstat", "netstat", "iostat", "nfs4stat")
    report = play(tmp_path, old(1), old(2), watch=[lustre, *map(WATCH.get, groups)],
                  config={name: {} for name in (*groups, "lustrestat", "tempstat")})
    assert job(report, "cpu_used") / job(report, "cpu_idle") == approx(40 / 60)
    assert job(report, "cpu_load_core") == over_the_run(report, 2)
    assert extremes(report, "mem_used", "node") == {0: (400, 500)}
    expected = dict(net_bytes_in=5, io_reads=5, io_discards=3, nfs4_total=35, lustre_read_bytes=70,
                    lustre_open=2, k10temp=45.125)
    assert {name: job(report, name) for name in expected} == approx(expected)
    for name in ("cpu_steal", "mem_available", "io_flushes"):
        assert job(report, name) is None and "this kernel" in report.metric(name)["unavailable"]


@pytest.mark.parametrize("damage", ["cut", "empty", "gone", "garbled"])
def test_a_damaged_reading_is_skipped(tmp_path, damage):
    def damaged(text):
        if damage == "cut":  # a file that holds one number cannot show that it was cut
            return text[:len(text) // 2].rstrip("\n") if isinstance(text, str) else ""
        return {"empty": "", "gone": None, "garbled": "cpu0 -1 x\n: :\n\n9e999 é\n"}[damage]

    report = play(tmp_path, node(0), node(1),
                  {path: damaged(node(1)[path]) for path in WATCH.values()}, node(2),
                  config={name: {} for name in WATCH}, watch=WATCH.values())
    assert not set(failures(report)) & set(WATCH)
    expected = dict(net_bytes_in=3102, io_reads=40, nfs4_read=2, nfsio_nread=8202, ib_recv=2080,
                    lustre_read_bytes=8192, rapl_energy=110)
    assert {name: job(report, name) for name in expected} == approx(expected)
    assert job(report, "cpu_idle") / job(report, "cpu_system") == approx(2)
    assert extremes(report, "mem_used", "node") == {0: (165_000, 665_000)}
    assert extremes(report, "load_one", "node") == {0: (0.5, 72.25)}
    if damage == "cut":
        assert "proc/net/dev: cut short" in notes(report, "netstat")


def test_an_absent_source_says_why(tmp_path):
    report = play(tmp_path, {}, config={name: {} for name in (*WATCH, "diskstat")})
    reasons = failures(report)
    assert set(reasons) >= {*WATCH, "diskstat"}
    assert not any(names(report, group) for group in (*WATCH, "diskstat"))
    assert "proc/meminfo: No such file" in reasons["memstat"]
    assert "/sys/class/infiniband" in reasons["ibstat"]


def test_options(tmp_path):
    config = {
        "cpustat": {"exclude_metrics": ["cpu_idle"], "colour": "blue"},
        "memstat": {"node_stats": False, "numa_stats": True, "exclude_metrics": None},
        "netstat": {"include_devices": ["uplink", "lo"], "interface_aliases": {"uplink": ["eth0"]},
                    "send_abs_values": False, "send_derived_values": True},
        "iostat": {"exclude_devices": ["sda", "dm-0"]},
        "diskstat": {"exclude_mounts": ["local"]},
        "nfs4stat": {"exclude_metrics": ["read", "nfs4_write"]},
        "nfsiostat": {"exclude_filesystem": ["/my apps"], "use_server_as_stype": True},
        "ibstat": {"exclude_devices": ["roce0"]},
        "rapl": {"exclude_device_by_id": ["0:1"], "exclude_device_by_name": ["psys"]},
        "tempstat": {"tag_override": {"hwmon2": {"type": "socket"}}},
        "loadavg": {"exclude_metrics": "load_one"},
        "lustrestat": {"send_abs_values": "yes"},
    }
    watch = [WATCH[name] for name in ("cpustat", "netstat", "iostat", "nfs4stat", "nfsiostat",
                                      "ibstat", "rapl")]
    report = play(tmp_path, node(0), node(1), config=config, watch=watch)
    assert names(report, "cpustat") & {"cpu_idle", "cpu_used"} == {"cpu_used"}
    assert "unknown option 'colour'" in notes(report, "cpustat")
    assert job(report, "mem_total") == approx(1_000_000)
    assert set(report.values("net_bytes_in_bw", "device")) == {"eth0", "lo"}
    assert "net_bytes_in" not in names(report, "netstat")
    assert job(report, "io_reads") == 10
    assert set(report.values("disk_free", "device")) == {"/dev/sda1"}
    assert names(report, "nfs4stat") & {"nfs4_read", "nfs4_write", "nfs4_open"} == {"nfs4_open"}
    assert report.values("nfsio_nread", "device") == {"home:/h": 100, "auto:/p": 4000}
    assert job(report, "ib_recv") == 1000
    assert set(report.values("rapl_energy", "device")) == {"package-0", "package-0/core"}
    assert "tag_override 'hwmon2' is ignored" in notes(report, "tempstat")
    assert "'exclude_metrics' must be a list of strings" in failures(report)["loadavg"]
    assert "'send_abs_values' must be true or false" in failures(report)["lustrestat"]
    assert not names(report, "schedstat")


def test_sources_that_cannot_count(tmp_path):
    files = ib_port("mlx4_0", (2**32 - 1, 5, 6, 7)) | {
        "proc/net/dev": node(0)["proc/net/dev"], "sys/fs/lustre/llite/work-ffff/blocksize": 4096}
    report = play(tmp_path, files, config={
        "ibstat": {}, "lustrestat": {}, "netstat": {"include_devices": ["eno1"]}},
        watch=["sys/class/infiniband/mlx4_0/ports/1/counters/port_rcv_data"])
    assert "ib_recv" not in names(report, "ibstat")
    assert "port_rcv_data of mlx4_0:1 is full" in notes(report, "ibstat")
    assert "may not read" in failures(report)["lustrestat"]
    assert "eth0, eth1" in failures(report)["netstat"]


@pytest.mark.parametrize("name", [
    "collectors.skx.json", "as-saved/collectors.skx.json",
    *(f"site-configs/{site}.json" for site in (
        "alex_collectors", "fritz_collectors", "fritz.spr_collectors", "tinyfat_collectors.rome",
        "tinygpu_collectors.skx.2080", "woody-ng_collectors.skl"))])
def test_site_configurations(tmp_path, name):
    config = json.loads(sample(name.removeprefix("as-saved/")).read_text())
    wanted = set(config) & {*WATCH, "diskstat"}
    interface = config["netstat"]["include_devices"][0]
    states = [node(n) | {"proc/net/dev": net_dev({interface: [n * 9] * 4})} for n in range(2)]
    report = play(tmp_path, *states, config=sample(name),
                  watch=[WATCH[group] for group in wanted - {"diskstat"}])
    assert set(config) - wanted <= {"likwid", "nvidia", "ipmistat"}
    assert {group for group in (*WATCH, "diskstat") if names(report, group)} == wanted
    assert job(report, "net_bytes_in") == 9
    assert {note["text"] for note in report["notes"] if note["topic"] in wanted} <= {
        "unknown option 'send_all_metrics' is ignored"}
