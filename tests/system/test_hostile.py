"""Places in which something that jobprof needs is missing, full, limited or dying."""
import json
import re
import shutil
import signal
import time

import pytest
from harness import BUILD, JOBPROF, LIBRARY, MPIS, Report, finish, mpirun, program, run, start
from jobs import (
    CLUSTER,
    Place,
    kill_at_once,
    need_namespaces,
    processes,
    results,
    send,
    settled,
    wait_for,
    wait_until_ready,
)

HELLO = "hello from 2 ranks\n"


def mishap():
    return program("mishap.c", "mpich", "-shared", "-fPIC", "-Wl,--as-needed")


def in_mounts(script, *command):
    need_namespaces()
    return [CLUSTER / "isolate", "sh", "-ec", f'{script}; exec "$@"', "sh", *command]


FILL = "mount -t tmpfs -o size=1m full out; cat /dev/zero >out/ballast 2>/dev/null || :"
FOLDERS = {
    "read-only": ("mount -t tmpfs -o ro none out", "Read-only file system"),
    "full": (FILL, "No space left on device"),
    "a file in the way": ("rmdir out; touch out", "Not a directory"),
}


@pytest.mark.parametrize("case", FOLDERS)
def test_an_output_folder_that_takes_nothing(case, tmp_path):
    script, cause = FOLDERS[case]
    (tmp_path / "out").mkdir()
    result = run(
        *in_mounts(script, *Place("mpich").preloaded(tmp_path / "out/job.h5", "say")),
        cwd=tmp_path,
        env={"HOME": tmp_path, "JOBPROF_QUIET": 1},
    )
    refuge = tmp_path / "jobprof-reports"
    assert result.stdout == HELLO and results(refuge) == ["job.h5"]
    assert cause in result.stderr and str(refuge / "job.h5") in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert Report(refuge / "job.h5")["job"]["status"] == "complete"


def test_a_folder_that_fills_up_during_the_job(tmp_path):
    (tmp_path / "out").mkdir()
    script = (
        "mount -t tmpfs -o size=1m full out; "
        "(until [ -e ready.1 ]; do sleep 0.05; done; sleep 0.2; "
        "cat /dev/zero >out/ballast 2>/dev/null || touch go) & :"
    )
    result = run(
        *in_mounts(
            script, JOBPROF, "run", "-o", "out/job.h5", *Place("mpich").bare("ready", "wait")
        ),
        cwd=tmp_path,
        env={"HOME": tmp_path},
    )
    # The journal's move to the refuge may leave just enough room for the report.
    assert "2 ranks on 1 node" in result.stderr and "partial" not in result.stderr.lower()
    assert results(tmp_path / "jobprof-reports") == ["job.h5"] * ("No space left" in result.stderr)


def test_a_full_dev_shm(tmp_path):
    script = (
        "mount -t tmpfs -o size=4k full /dev/shm; cat /dev/zero >/dev/shm/ballast 2>/dev/null || :"
    )
    command = Place("openmpi").preloaded(tmp_path / "job.h5", "say")
    result = run(
        *in_mounts(script, "env", "TMPDIR=/tmp", "OMPI_MCA_btl=self,tcp", *command), cwd=tmp_path
    )
    assert result.stdout == HELLO and settled(tmp_path)["job"]["status"] == "complete"


def limited(limit, tmp_path):
    """One rank of Open MPI, which itself needs no large file."""
    return run(
        *mpirun("openmpi", 1),
        "sh",
        "-c",
        f'ulimit {limit}; exec env "$@"',
        "sh",
        f"LD_PRELOAD={LIBRARY}",
        f"JOBPROF_OUTPUT={tmp_path}/job.h5",
        program("actor.c"),
        "say",
        "sleep=0.2",
        cwd=tmp_path,
        env={"OMPI_MCA_btl": "self", "HOME": tmp_path},
    )


@pytest.mark.parametrize("limit", ["-n 24", "-n 40", "-f 4096"])
def test_low_limits(limit, tmp_path):
    assert limited(limit, tmp_path).stdout == "hello from 1 ranks\n"
    assert settled(tmp_path)["job"]["status"] == "complete"


def test_a_file_size_limit_too_low_for_anything(tmp_path):
    result = limited("-f 16", tmp_path)
    assert result.stdout == "hello from 1 ranks\n" and "ulimit -f" in result.stderr


def test_a_file_system_that_refuses_locks(tmp_path):
    env = {"LD_PRELOAD": mishap(), "MISHAP": "locks"}
    run(JOBPROF, "run", "-o", "job.h5", *Place("mpich").bare("say"), cwd=tmp_path, env=env)
    assert "2 ranks" in run(JOBPROF, "report", "job.h5", cwd=tmp_path, env=env).stdout


def test_a_writer_killed_half_way_leaves_the_parts_and_no_broken_report(tmp_path):
    result = run(
        *Place("mpich").bare("say"),
        cwd=tmp_path,
        env={
            "LD_PRELOAD": f"{LIBRARY}:{mishap()}",
            "MISHAP": "writer",
            "JOBPROF_OUTPUT": tmp_path / "job.h5",
            "HOME": tmp_path,
        },
    )
    assert result.stdout == HELLO and "killed" in result.stderr and "job.h5.parts" in result.stderr
    assert results(tmp_path) == ["job.h5.parts"]
    assert settled(tmp_path)["job"]["status"] == "complete"
    run(JOBPROF, "merge", "job.h5.parts", cwd=tmp_path)
    assert results(tmp_path) == ["job.h5"]


@pytest.mark.parametrize("mpi", MPIS)
def test_no_agent_is_installed(mpi, tmp_path):
    shutil.copy(LIBRARY, tmp_path)
    result = run(
        *Place(mpi).bare("say", "barrier"),
        cwd=tmp_path,
        env={"LD_PRELOAD": tmp_path / "libjobprof.so"},
    )
    assert result.stdout == HELLO
    assert re.fullmatch(r"jobprof: this job is not profiled: .*jobprof-agent.*\n", result.stderr)


def test_an_agent_that_cannot_start(tmp_path):
    shutil.copytree(BUILD / "lib", tmp_path / "lib")
    agent = tmp_path / "libexec/jobprof/jobprof-agent"
    agent.parent.mkdir(parents=True)
    agent.write_text("#!/bin/sh\nexit 127\n")  # as when one of its libraries is missing
    agent.chmod(0o755)
    result = run(
        *Place("mpich").bare("say", "barrier"),
        cwd=tmp_path,
        timeout=20,
        env={"LD_PRELOAD": tmp_path / "lib/libjobprof.so"},
    )
    assert result.stdout == HELLO and "agent" in result.stderr


def job_with_agents(place, folder):
    job = start(*place.preloaded(folder / "job.h5", "say", "barrier", "ready", "wait"), cwd=folder)
    wait_until_ready(folder, place.ranks)
    nodes = 2 if place.kind else 1
    wait_for(lambda: len(list(folder.glob("job.h5.parts/*.running"))) == nodes, "the journals")
    return job, processes(folder, "jobprof-agent")


@pytest.mark.parametrize("name", ["openmpi", "mpich", "openmpi-nodes", "mpich-nodes"])
def test_the_agents_are_killed(name, tmp_path):
    place = Place(name)
    job, agents = job_with_agents(place, tmp_path)
    kill_at_once(agents)
    (tmp_path / "go").touch()
    result = finish(job, timeout=20)
    assert (
        result.stdout == f"hello from {place.ranks} ranks\n" and "agent has died" in result.stderr
    )
    job = settled(tmp_path)["job"]
    assert (job["status"], job["missing_ranks"]) == ("partial", [])


@pytest.mark.parametrize("name", ["openmpi", "mpich-nodes"])
def test_the_agents_are_stopped(name, tmp_path):
    place = Place(name)
    job, agents = job_with_agents(place, tmp_path)
    send(agents, signal.SIGSTOP)
    time.sleep(0.2)
    (tmp_path / "go").touch()
    assert finish(job, timeout=30).stdout == f"hello from {place.ranks} ranks\n"
    assert settled(tmp_path)["job"]["status"] == "complete"


def test_many_runs_at_once_with_one_output_name(tmp_path):
    jobs = [
        start(
            *Place(MPIS[i % 2]).preloaded(tmp_path / "job.h5", *["barrier"] * (i + 1)),
            cwd=tmp_path,
            env={"TMPDIR": tmp_path.parent / f"{tmp_path.name}.{i}"},
        )
        for i in range(8)
    ]
    for job in jobs:
        finish(job)
    reports = [settled(tmp_path, name) for name in results(tmp_path)]
    counts = sorted(
        [rank["calls"]["MPI_Barrier"]["count"] for rank in report["ranks"]] for report in reports
    )
    assert counts == [[i + 1] * 2 for i in range(8)]


def test_many_steps_at_once_in_one_slurm_job(tmp_path):
    place = Place("mpich-slurm")
    run(
        *place.rig,
        "salloc",
        "-N2",
        "-n8",
        "sh",
        "-c",
        f"for i in 1 2 3; do srun --overlap -N2 -n2 --mpi=pmi2 "
        f"{JOBPROF} run {place.actor} sleep=0.3 & done; wait",
        cwd=tmp_path,
    )
    assert results(tmp_path) == [f"jobprof-actor-1.{step}.h5" for step in range(3)]
    assert {Report(tmp_path / name)["job"]["status"] for name in results(tmp_path)} == {"complete"}


def test_a_program_that_changes_its_directory(tmp_path):
    (tmp_path / "tree").symlink_to(BUILD)
    run(
        *Place("mpich").bare("chdir"),
        cwd=tmp_path,
        env={"LD_PRELOAD": "tree/lib/libjobprof.so", "JOBPROF_OUTPUT": "job.h5"},
    )
    assert Report(tmp_path / "job.h5")["job"]["directory"] == str(tmp_path)


def test_a_file_system_without_hard_links(tmp_path):
    (tmp_path / "job.h5").write_text("precious")
    run(
        JOBPROF,
        "run",
        "-o",
        "job.h5",
        *Place("mpich").bare(),
        cwd=tmp_path,
        env={"LD_PRELOAD": mishap(), "MISHAP": "links", "HOME": tmp_path},
    )
    new, old = results(tmp_path)
    assert (tmp_path / old).read_text() == "precious"
    assert Report(tmp_path / new)["job"]["status"] == "complete"


def test_a_file_system_that_stalls_on_one_node_at_the_end(tmp_path):
    run(
        *Place("mpich-nodes").bare("sleep=0.3"),
        cwd=tmp_path,
        env={
            "LD_PRELOAD": f"{LIBRARY}:{mishap()}",
            "MISHAP": "stall",
            "JOBPROF_OUTPUT": tmp_path / "job.h5",
        },
    )
    assert settled(tmp_path)["job"]["status"] == "complete"
    assert results(tmp_path) == ["job.h5"]


def test_a_batch_systems_warning_signals_do_not_end_the_agent(tmp_path):
    job, agents = job_with_agents(Place("mpich"), tmp_path)
    for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGXCPU, signal.SIGALRM, signal.SIGRTMIN):
        send(agents, number)
    (tmp_path / "go").touch()
    finish(job)
    assert settled(tmp_path)["job"]["status"] == "complete"


@pytest.mark.parametrize(
    "deed, reason",
    [
        ("abort()", "crashed"),
        ("exit(3)", "exited with status 3"),
        ("for (;;) pause()", "ended before"),
    ],
)
def test_a_liblikwid_that_crashes_exits_or_blocks(deed, reason, tmp_path):
    (tmp_path / "bad.c").write_text(
        "#include <stdlib.h>\n#include <unistd.h>\n"
        f"__attribute__((constructor)) static void load(void) {{ {deed}; }}\n"
    )
    run("cc", "-shared", "-fPIC", "bad.c", "-o", "bad.so", cwd=tmp_path)
    config = {"likwid": {"liblikwid_path": str(tmp_path / "bad.so")}, "loadavg": {}}
    (tmp_path / "site.json").write_text(json.dumps(config))
    job = Place("mpich").preloaded(
        tmp_path / "job.h5", "say", "sleep=0.5", JOBPROF_CONFIG="site.json"
    )
    assert run(*job, cwd=tmp_path).stdout == HELLO
    report = settled(tmp_path)
    assert report["job"]["status"] == "complete" and report.metric("load_one")["job"] is not None
    assert (
        reason in {source["name"]: source["unavailable"] for source in report["sources"]}["likwid"]
    )
