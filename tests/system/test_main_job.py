"""From a preloaded job to a report that people and programs can read."""
import getpass
import os
import re
import shutil
import socket
from pathlib import Path

import h5py
import pytest
from harness import JOBPROF, LIBRARY, MPIS, ROOT, Report, mpirun, need, profile, program, run
from jobs import Place, results

PRELOAD = {"LD_PRELOAD": LIBRARY}


def the_report(folder, before=()):
    new = sorted(set(os.listdir(folder)) - set(before))
    assert len(new) == 1 and re.fullmatch(r"jobprof-\w+-[\w.]+\.h5", new[0]), new
    return Report(folder / new[0])


@pytest.mark.parametrize("mpi", MPIS)
def test_a_bare_preload_leaves_one_report_and_one_line(mpi, tmp_path):
    actor = program("actor.c", mpi)
    result = run(*mpirun(mpi, 2), actor, "say", "two words", cwd=tmp_path, env=PRELOAD)
    report = the_report(tmp_path)
    assert result.stdout == "hello from 2 ranks\n"
    assert result.stderr == f"jobprof: report in {report.path}\n"
    job = report["job"]
    assert (job["status"], job["ranks"], job["nodes"], job["missing_ranks"]) == (
        "complete",
        2,
        1,
        [],
    )
    assert job["command"] == f"{actor} say 'two words'"
    assert job["user"] == getpass.getuser()
    assert job["mpi_library"].startswith({"openmpi": "Open MPI v", "mpich": "MPICH "}[mpi])
    assert [rank["host"] for rank in report["ranks"]] == [socket.gethostname()] * 2


def test_the_library_needs_only_libc_and_exports_only_mpi():
    needed = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", LIBRARY).stdout)
    assert "libc.so.6" in needed and all(re.match(r"libc\.|libdl\.|ld-", name) for name in needed)
    symbols = [line.split()[-2:] for line in run("nm", "-D", LIBRARY).stdout.splitlines()]
    assert not [name for kind, name in symbols if kind == "U" and "mpi" in name.lower()]
    exported = [name for kind, name in symbols if kind not in "UwvA"]
    assert "MPI_Init" in exported and all(name.lower().startswith("mpi_") for name in exported)


def test_each_rank_has_its_own_time_memory_and_kernel_events(tmp_path):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("the workload moves between CPUs 0 and 1")
    report = profile(
        tmp_path,
        *mpirun("mpich", 2),
        program("actor.c", "mpich"),
        "0:burn=0.5",
        "1:touch=200",
        "1:naps=300",
        "1:hop=200",
    )
    first, second = report["ranks"]
    assert first["cpu_s"] == pytest.approx(0.5, abs=0.02)
    assert first["runtime_s"] >= 0.5
    assert second["max_rss_bytes"] - first["max_rss_bytes"] == pytest.approx(200 << 20, rel=0.03)
    pages = (200 << 20) // os.sysconf("SC_PAGESIZE")
    assert report.values("page_faults", "rank")[1] == pytest.approx(pages, rel=0.01)
    waits = (
        report.values("context_switches", "rank")[1]
        - report.values("involuntary_switches", "rank")[1]
    )
    assert 300 <= waits <= 550  # the naps, and perhaps each hop
    if Path("/proc/self/sched").exists():
        assert (
            200 <= report.values("migrations", "rank")[1] <= 520
        )  # the hops, and perhaps each nap


def check_real_program(report, wall_s, cpu_s=None):
    job = report["job"]
    assert job["status"] == "complete"
    assert job["runtime_s"] >= wall_s
    for rank in report["ranks"]:
        assert rank["cpu_s"] <= rank["runtime_s"] * 1.02 + 0.02
    if cpu_s:
        assert sum(rank["cpu_s"] for rank in report["ranks"]) == pytest.approx(
            cpu_s, rel=0.05, abs=0.1
        )
    for name in ("ipc", "flops_dp", "mem_bw", "cpu_power"):
        metric = report.metric(name, "overview")
        assert (metric["job"] is None) == bool(metric["unavailable"]), metric


MELT = """units lj
lattice fcc 0.8442
region box block 0 12 0 12 0 12
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 4711 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
thermo 200
run 1000
"""


def test_lammps(tmp_path):
    need("lmp")
    (tmp_path / "in.melt").write_text(MELT)
    command = [*mpirun("openmpi", 2), "lmp", "-in", "in.melt", "-log", "none"]
    bare = run(*command, cwd=tmp_path).stdout
    output = run(*command, cwd=tmp_path, env=PRELOAD).stdout

    def untimed(text):
        timed = re.compile(r"CPU|time|Performance|\|")
        return [line for line in text.splitlines() if not timed.search(line)]

    assert untimed(output) == untimed(bare) and len(untimed(bare)) > 20
    loop_s = float(re.search(r"Loop time of (\S+)", output)[1])
    cpu_share = float(re.search(r"(\S+)% CPU use", output)[1]) / 100
    report = the_report(tmp_path, ["in.melt"])
    check_real_program(report, loop_s, 2 * loop_s * cpu_share)
    assert report["job"]["runtime_s"] == pytest.approx(loop_s, rel=0.1, abs=0.2)  # it also sets up


def test_hpcc(tmp_path):
    need("hpcc")
    text = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    if not text.exists():
        pytest.skip("hpcc's example input is not installed")
    (tmp_path / "hpccinf.txt").write_text(re.sub(r"(?m)^2( +Ps)", r"1\1", text.read_text()))
    output = tmp_path / "hpccoutf.txt"

    def results_of(env):
        output.unlink(missing_ok=True)
        assert run(*mpirun("openmpi", 2), "hpcc", cwd=tmp_path, env=env, timeout=300).stdout == ""
        return dict(re.findall(r"(?m)^(\w+)=(.*)$", output.read_text()))

    bare, profiled = results_of({}), results_of(PRELOAD)
    assert profiled.keys() == bare.keys() and profiled["Success"] == "1"
    for name in ("HPL_N", "HPL_RnormI", "HPL_Xnorm1", "MPIRandomAccess_Errors", "MPIFFT_N"):
        assert profiled[name] == bare[name]
    timers = (
        "HPL_time",
        "MPIRandomAccess_time",
        "MPIRandomAccess_LCG_time",
        "MPIRandomAccess_CheckTime",
        "MPIRandomAccess_LCG_CheckTime",
    )
    report = the_report(tmp_path, ["hpccinf.txt", "hpccoutf.txt"])
    check_real_program(report, sum(float(profiled[name]) for name in timers))
    # Its first and last lines are dated, in whole seconds.
    dates = [int(date) for date in re.findall(r"Current time \((\d+)\)", output.read_text())]
    assert report["job"]["runtime_s"] == pytest.approx(dates[-1] - dates[0], abs=1.2)


def documented_tables():
    """{path: columns}, from the headings and tables of the format's page."""
    tables = {}
    page = (ROOT / "docs/report-format.md").read_text()
    for heading, body in re.findall(r"(?ms)^### (`/.*?)\n(.*?)(?=^#|\Z)", page):
        cells = re.findall(r"(?m)^\| (`.*?) \|", body)
        for path in re.findall(r"`(/[\w/]+)`", heading):
            tables[path] = {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}
    return tables


def test_h5py_and_h5dump_read_the_documented_layout(tmp_path):
    need("h5dump")
    report = profile(tmp_path, *mpirun("openmpi", 2), program("actor.c"), "barrier", "barrier")
    with h5py.File(report.path) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == (b"jobprof", 1)
        found = {}
        file.visititems(
            lambda path, item: found.update({f"/{path}": set(item.dtype.names)})
            if isinstance(item, h5py.Dataset)
            else None
        )
        assert found == documented_tables()
        assert file["job"][0]["runtime_s"] == pytest.approx(report["job"]["runtime_s"])
        names = file["mpi/functions"]["name"]
        calls = [(row["rank"], names[row["function"]], row["count"]) for row in file["mpi/calls"]]
        assert calls == [(0, b"MPI_Barrier", 2), (1, b"MPI_Barrier", 2)]
    dump = run("h5dump", report.path).stdout
    assert '"MPI_Barrier"' in dump and "finalized" in dump
    assert report.path.stat().st_size < 100_000


BAD = {
    "group": (
        "-g",
        "JOBPROF_GROUPS",
        "bad.txt",
        "EVENTSET\nPMC0 A\n\nMETRICS\nrate PMC7/time\n",
        ["bad.txt:5", "PMC7"],
    ),
    "config": (
        "-c",
        "JOBPROF_CONFIG",
        "bad.json",
        '{\n "memstat": {},\n "likwid": [\n}\n',
        ["bad.json:4"],
    ),
    "missing file": ("-c", "JOBPROF_CONFIG", "none.json", None, ["none.json", "No such file"]),
    "group name": ("-g", "JOBPROF_GROUPS", "NO_SUCH", None, ["'NO_SUCH'"]),
    "interval": ("-i", "JOBPROF_INTERVAL", "0,5", None, ["JOBPROF_INTERVAL", "'0,5'"]),
    "counters": ("--counters", "JOBPROF_COUNTERS", "papi", None, ["'papi'", "perf"]),
    "pin": ("--pin", "JOBPROF_PIN", "cores", None, ["'cores'", "socket"]),
    "output": ("-o", "JOBPROF_OUTPUT", "/dev/null", None, ["'/dev/null'"]),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_setting_gives_one_message(case, tmp_path):
    option, variable, value, content, expected = BAD[case]
    if content:
        (tmp_path / value).write_text(content)
    job = [*mpirun("mpich", 2), program("actor.c", "mpich"), "say"]

    refused = run(JOBPROF, "run", option, value, "--", *job, cwd=tmp_path, status=None)
    assert refused.returncode in (1, 2) and refused.stdout == "" and not results(tmp_path)
    assert len(refused.stderr.splitlines()) == 1
    assert all(part in refused.stderr for part in expected), refused.stderr

    result = run(*job, cwd=tmp_path, env=PRELOAD | {variable: value, "JOBPROF_QUIET": 1})
    assert result.stdout == "hello from 2 ranks\n" and len(result.stderr.splitlines()) == 1
    assert all(part in result.stderr for part in expected), result.stderr
    report = the_report(tmp_path, [value])
    assert report["job"]["status"] == "complete" and report.metric("ipc")["group"] == "overview"
    assert any(expected[0] in note["text"] for note in report["notes"])


@pytest.mark.parametrize("mpi", MPIS)
def test_run_inside_the_launcher_becomes_the_rank(mpi, tmp_path):
    result = run(
        *mpirun(mpi, 2),
        "sh",
        "-c",
        'echo $$; exec "$@"',
        "sh",
        JOBPROF,
        "run",
        "-q",
        "-o",
        "sub/",
        "--",
        program("actor.c", mpi),
        cwd=tmp_path,
    )
    assert result.stderr == ""
    with h5py.File(the_report(tmp_path / "sub").path) as file:
        assert sorted(file["ranks"]["pid"]) == sorted(map(int, result.stdout.split()))


def test_run_inside_the_launcher_refuses_once(tmp_path):
    result = run(
        *mpirun("mpich", 3), JOBPROF, "run", "-i", "never", "--", "echo", cwd=tmp_path, status=None
    )
    assert result.returncode and result.stderr.count("'never'") == 1


def test_run_prints_the_summary_and_passes_the_status_on(tmp_path):
    result = run(
        JOBPROF,
        "run",
        *mpirun("mpich", 2),
        program("actor.c", "mpich"),
        "say",
        "barrier",
        "status=3",
        cwd=tmp_path,
        status=3,
    )
    assert result.stdout == "hello from 2 ranks\n"
    assert run(JOBPROF, "report", the_report(tmp_path).path).stdout.splitlines()[1] in result.stderr
    assert "no-such" in run(JOBPROF, "run", "--", "no-such", cwd=tmp_path, status=127).stderr
    assert run(JOBPROF, "run", "sh", "-c", "kill -USR1 $$", cwd=tmp_path, status=-10).stdout == ""
    run(JOBPROF, "run", status=2)


def test_a_program_without_a_launcher_is_a_job_of_one_rank(tmp_path):
    assert profile(tmp_path, program("actor.c", "mpich"))["job"]["ranks"] == 1


def test_disabled_it_leaves_no_trace(tmp_path):
    result = run(
        *mpirun("mpich", 2),
        program("actor.c", "mpich"),
        "say",
        cwd=tmp_path,
        env=PRELOAD | {"JOBPROF_DISABLE": 1},
    )
    assert (result.stdout, result.stderr, os.listdir(tmp_path)) == ("hello from 2 ranks\n", "", [])


def test_a_report_is_never_overwritten(tmp_path):
    (tmp_path / "job.h5").write_text("precious")
    result = run(
        JOBPROF,
        "run",
        "-o",
        "job.h5",
        *mpirun("mpich", 2),
        program("actor.c", "mpich"),
        cwd=tmp_path,
    )
    new, old = results(tmp_path)
    assert (tmp_path / old).read_text() == "precious" and new in result.stderr
    assert new == f"job-{Report(tmp_path / new)['job']['run']}.h5"


@pytest.mark.parametrize("pin", ["none", "hwthread"])
def test_only_jobprof_pin_changes_a_binding(pin, tmp_path):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("there is only one CPU")
    report = profile(
        tmp_path,
        *mpirun("mpich", 2),
        program("actor.c", "mpich"),
        "binding",
        options=["--pin", pin],
    )
    seen = [list(map(int, line.split()[4:])) for line in sorted(report.result.stdout.splitlines())]
    assert [rank["hwthreads"] for rank in report["ranks"]] == seen
    assert (
        seen == [cpus, cpus]
        if pin == "none"
        else len(seen[0] + seen[1]) == len({*seen[0], *seen[1]}) == 2
    )


@pytest.mark.parametrize("name", ["openmpi-nodes", "mpich-nodes"])
def test_nodes_that_share_no_folder_give_one_report(name, tmp_path):
    place = Place(name)
    result = run(
        *place.preloaded(tmp_path / "out/job.h5", "say", "barrier"),
        cwd=tmp_path,
        env={"NODE_PRIVATE": tmp_path / "out"},
    )
    assert result.stdout == "hello from 3 ranks\n" and result.stderr.count("jobprof:") == 1
    assert (results(tmp_path / "out.node1"), results(tmp_path / "out.node2")) == (["job.h5"], [])
    report = Report(tmp_path / "out.node1/job.h5")
    assert report["job"]["status"] == "complete"
    assert [rank["host"] for rank in report["ranks"]] == ["node1", "node1", "node2"]
    assert [rank["calls"]["MPI_Barrier"]["count"] for rank in report["ranks"]] == [1, 1, 1]


@pytest.mark.parametrize("name", ["openmpi-slurm", "mpich-slurm"])
def test_the_example_batch_script(name, tmp_path):
    place = Place(name)
    shutil.copy(program(ROOT / "examples/jacobi.c", place.mpi), tmp_path / "jacobi")
    plugin = "pmix" if place.mpi == "openmpi" else "pmi2"
    run(
        *place.rig,
        "sh",
        "-c",
        'sbatch "$@"; while [ -n "$(squeue -h)" ]; do sleep 0.1; done',
        "sh",
        "--ntasks-per-node=1",
        ROOT / "examples/job.sbatch",
        "200",
        "10",
        cwd=tmp_path,
        env={"PATH": f"{JOBPROF.parent}:{os.environ['PATH']}", "SLURM_MPI_TYPE": plugin},
    )
    assert results(tmp_path) == ["jobprof-jacobi-1.0.h5"]
    job = Report(tmp_path / "jobprof-jacobi-1.0.h5")["job"]
    assert (job["status"], job["nodes"], job["slurm_job"], job["slurm_step"]) == (
        "complete",
        2,
        "1",
        "0",
    )
    assert "10 sweeps" in (tmp_path / "slurm-1.out").read_text()


def test_mpirun_in_a_batch_job_has_no_step_of_its_own(tmp_path):
    place = Place("openmpi-slurm")
    run(
        *place.rig,
        "salloc",
        "-N2",
        "-n4",
        JOBPROF,
        "run",
        "-o",
        "job.h5",
        "mpirun.openmpi",
        "--bind-to",
        "none",
        place.actor,
        cwd=tmp_path,
    )
    job = Report(tmp_path / "job.h5")["job"]
    assert (job["status"], job["ranks"], job["slurm_job"]) == ("complete", 4, "1")
    assert not job["slurm_step"]


def test_check_says_what_is_measured_and_why_not():
    able, unable = run(JOBPROF, "check", env={"JOBPROF_COUNTERS": "none"}).stdout.split(
        "Cannot measure"
    )
    assert "page_faults" in able and "mem_used" in able
    assert "ipc" in unable and "JOBPROF_COUNTERS" in unable


def test_shares_of_mpi_time_agree_when_ranks_end_apart(tmp_path):
    actor = program("actor.c", "mpich")
    report = profile(tmp_path, *mpirun("mpich", 2), actor, "0:sleep=0.4", "barrier", "0:sleep=0.8")
    ranks = report["ranks"]
    shares = {rank["rank"]: 100 * rank["mpi_s"] / rank["runtime_s"] for rank in ranks}
    assert report.values("mpi_share", "rank") == pytest.approx(shares) and shares[1] > 80
    whole = 100 * sum(rank["mpi_s"] for rank in ranks) / sum(rank["runtime_s"] for rank in ranks)
    assert report.metric("mpi_share")["job"] == pytest.approx(whole)
    assert not report.metric("context_switches").get("timeline")
