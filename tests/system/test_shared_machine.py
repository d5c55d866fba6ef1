"""Other users can neither read a job's data, nor forge it, nor get in its way."""
import os
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from harness import ROOT, Report, finish, run, start
from jobs import Place, processes, results, settled, wait_for, wait_until_ready

NOBODY = 65534


def as_other_user(code, *arguments):
    if os.geteuid() != 0:
        pytest.skip("only root can act as a second user")
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        cwd="/",
        user=NOBODY,
        group=NOBODY,
        extra_groups=[],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def socket_of(agent):
    inode = os.readlink(f"/proc/{agent}/fd/3")[len("socket:["):-1]
    names = re.findall(rf" {inode} @(jobprof-\S+)", Path("/proc/net/unix").read_text())
    return names[0].rstrip("@") if names else None


def agent_socket(folder):
    return next(filter(None, map(socket_of, processes(folder, "jobprof-agent"))))


ASK_THE_AGENT = """
import socket, sys
for request in b"fs":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(("\\0" + sys.argv[1]).ljust(108, "\\0"))
        try:
            connection.sendall(bytes([request]))
            print(len(connection.recv(100)))
        except ConnectionError:
            print(0)
"""


def test_journals_are_private_and_the_agent_hangs_up_on_others(tmp_path):
    job = start(
        *Place("mpich").preloaded(tmp_path / "job.h5", "ready", "wait"), cwd=tmp_path, umask=0
    )
    try:
        wait_until_ready(tmp_path, 2)
        journal = wait_for(lambda: list(tmp_path.glob("job.h5.parts/*.running")), "the journal")[0]
        assert [stat.S_IMODE(path.stat().st_mode) for path in (journal.parent, journal)] == [
            0o700,
            0o600,
        ]
        assert (
            as_other_user(ASK_THE_AGENT, agent_socket(tmp_path)).communicate(timeout=20)[0]
            == "0\n0\n"
        )
    finally:
        (tmp_path / "go").touch()
        finish(job)
    assert settled(tmp_path)["job"]["status"] == "complete"


SQUAT = """
import socket, sys
held = [socket.socket(socket.AF_UNIX) for _ in range(3)]
for attempt, each in enumerate(held):
    each.bind(f"\\0{sys.argv[1]}{attempt}".ljust(108, "\\0"))
held[0].listen()
held[2].listen()
print("ready", flush=True)
sys.stdin.read()
held[0].setblocking(False)
print(len(held[0].accept()[0].recv(100)))
"""


def test_a_planted_socket_name_gets_nothing_and_blocks_nothing(tmp_path):
    """A Slurm step's run id can be guessed, and with it the name."""
    env = {"SLURM_JOB_ID": os.getpid(), "SLURM_STEP_ID": 0, "JOBPROF_OUTPUT": tmp_path / "job.h5"}
    command = ["env", *Place("mpich").preloaded(tmp_path / "job.h5", "ready", "wait")[7:]]
    job = start(*command, cwd=tmp_path, env=env)
    wait_until_ready(tmp_path, 1)
    name = wait_for(lambda: agent_socket(tmp_path), "the agent")
    (tmp_path / "go").touch()
    finish(job)
    settled(tmp_path).path.unlink()

    squatter = as_other_user(SQUAT, name.removesuffix("0"))
    assert squatter.stdout.readline() == "ready\n"
    run(*command, cwd=tmp_path, env=env)
    assert squatter.communicate(timeout=20)[0] == "0\n"
    assert settled(tmp_path)["job"]["status"] == "complete"


@pytest.mark.parametrize("planted", ["link", "file", "open folder", "foreign folder"])
def test_planted_names_in_the_output_folder_redirect_nothing(planted, tmp_path):
    folder, trap = tmp_path / "shared", tmp_path / "trap"
    folder.mkdir()
    trap.mkdir()
    (folder / "job.h5").symlink_to(trap / "victim")
    parts = folder / "job.h5.parts"
    if planted == "link":
        parts.symlink_to(trap)
    elif planted == "file":
        parts.touch()
    else:
        trap = parts
        parts.mkdir()
        parts.chmod(0o777 if planted == "open folder" else 0o755)
        if planted == "foreign folder" and os.geteuid() != 0:
            pytest.skip("only root can act as a second user")
        if planted == "foreign folder":
            os.chown(parts, NOBODY, NOBODY)
    changed = trap.stat().st_mtime_ns
    run(
        *Place("mpich").preloaded(folder / "job.h5", "sleep=0.1"),
        cwd=tmp_path,
        env={"HOME": tmp_path},
    )
    assert os.listdir(tmp_path / "trap") == [] and trap.stat().st_mtime_ns == changed
    report, *others = results(folder)
    assert (
        others == ["job.h5", "job.h5.parts"]
        and Report(folder / report)["job"]["status"] == "complete"
    )


@pytest.mark.parametrize("umask", [0o022, 0o077, 0o007])
def test_a_report_follows_the_umask(umask, tmp_path):
    run(*Place("mpich").preloaded(tmp_path / "job.h5"), cwd=tmp_path, umask=umask)
    assert stat.S_IMODE((tmp_path / "job.h5").stat().st_mode) == 0o666 & ~umask


def test_a_report_holds_only_the_documented_variables(tmp_path):
    page = (ROOT / "docs/report-format.md").read_text()
    listed = set(
        re.findall(r"`([A-Z]+_[A-Z_]+)`", page.split("### `/environment`")[1].split("\n#")[0])
    )
    harmless = {name: "1" for name in listed if not name.startswith(("JOBPROF", "SLURM_STEP"))}
    secrets = {
        name: "hunter2" for name in ("API_TOKEN", "SLURM_JWT", "JOBPROF_SECRET", "OMP_SECRET")
    }
    run(*Place("mpich").preloaded(tmp_path / "job.h5", **harmless, **secrets), cwd=tmp_path)
    with h5py.File(tmp_path / "job.h5") as file:
        assert {name.decode() for name in file["environment"]["name"]} == set(harmless)
    dump = run("h5dump", tmp_path / "job.h5").stdout
    assert socket.gethostname() in dump and "hunter2" not in dump
