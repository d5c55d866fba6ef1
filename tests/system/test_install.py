"""The installed tree and the packages: jobs run from them, and their extras work."""
import json
import os
import re
import shutil
import sys

import pytest

from harness import BUILD, JOBPROF, RIGS, ROOT, Report, mpirun, need, program, run
from journals import Job


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def package(folder, generator, pattern):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder, cwd=folder,
        umask=0o077)
    file, = folder.glob(pattern)
    return file


def without_checkout():
    """The words that run a command with empty folders in place of the sources and the build."""
    unshare = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)
    if run(*unshare, "mount", "-t", "tmpfs", "none", ROOT, status=None).returncode:
        pytest.skip("a mount namespace is not allowed here")
    script = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    return [*unshare, "sh", "-c", script, "sh", BUILD, ROOT]


def jacobi(folder):
    return shutil.copy(program(ROOT / "examples/jacobi.c"), folder), 200, 20


def check_the_main_job(prefix, folder):
    job, hidden = [*mpirun("openmpi", 2), *jacobi(folder)], without_checkout()
    jobprof = prefix / "bin/jobprof"
    run(*hidden, jobprof, "run", "-o", "wrapped.h5", "--", *job, cwd=folder)
    run(*hidden, "env", f"LD_PRELOAD={prefix}/lib/libjobprof.so", "JOBPROF_OUTPUT=bare.h5", *job,
        cwd=folder)
    for name in ("wrapped.h5", "bare.h5"):
        assert (folder / name).is_file()
        report = json.loads(run(*hidden, jobprof, "export", name, cwd=folder).stdout)
        assert (report["job"]["status"], len(report["ranks"])) == ("complete", 2)
        assert report["ranks"][1]["calls"]["MPI_Sendrecv"]["count"] == 40
        assert ("overview", "ipc") in {(m["group"], m["name"]) for m in report["metrics"]}
    assert "2 ranks" in run(*hidden, jobprof, "report", "bare.h5", cwd=folder).stdout


def test_a_job_runs_from_a_moved_tree(moved, tmp_path):
    check_the_main_job(moved, tmp_path)


def test_a_job_runs_from_the_unpacked_deb(tmp_path):
    need("dpkg-deb", "dpkg-shlibdeps")
    deb = package(tmp_path, "DEB", "jobprof_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert "libhdf5" in depends and "libhwloc" in depends and "mpi" not in depends
    modes = {line.split()[0] for line in run("dpkg-deb", "--contents", deb).stdout.splitlines()}
    assert modes - {"lrwxrwxrwx"} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    check_the_main_job(tmp_path / "root/usr", tmp_path)


def test_the_tarball_holds_the_installed_tree(moved, tmp_path):
    names = run("tar", "-tzf", package(tmp_path, "TGZ", "jobprof-*.tar.gz")).stdout.splitlines()
    assert {name.split("/", 1)[1].rstrip("/") for name in names} - {""} == {
        str(file.relative_to(moved)) for file in moved.rglob("*")}


def commands():
    return re.findall(r"^  (\w+)", run(JOBPROF, "--help").stdout, re.M)


def options(command):
    return re.findall(r"^  (?:-., )?(--[\w-]+)", run(JOBPROF, command, "--help").stdout, re.M)


def test_the_man_pages_cover_every_command_option_and_setting(moved):
    need("groff")

    def page(name):
        file = moved / f"share/man/man1/{name}.1"
        result = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", file)
        assert result.stderr == ""
        return result.stdout

    overview = page("jobprof")
    assert len(commands()) >= 7
    for command in commands():
        text = page(f"jobprof-{command}")
        assert f"jobprof-{command}(1)" in overview
        assert re.findall(r"^ {7}(?:-., )?(--[\w-]+)", text, re.M) == options(command)
        examples = text.split("EXAMPLES")[1]
        assert set(re.findall(r"--\w[\w-]+", examples)) <= set(options(command))
    settings = set(re.findall(r"JOBPROF_[A-Z]+", (ROOT / "common/settings.c").read_text()))
    assert settings and settings <= set(overview.split())


def complete(prefix, *words, cwd=None):
    script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _jobprof;'
              'for word in "${COMPREPLY[@]}"; do echo "$word"; done')
    return sorted(run("bash", "-c", script, "bash",
                      prefix / "share/bash-completion/completions/jobprof", prefix / "bin/jobprof",
                      *words, cwd=cwd).stdout.splitlines())


def test_completion_knows_every_command_and_option(moved):
    assert complete(moved, "") == sorted([*commands(), "--help", "--version"])
    for command in commands():
        assert complete(moved, command, "-") == sorted(options(command))


@pytest.mark.parametrize("words, offers", [
    (("export", "--format", "c"), ["clustercockpit", "csv"]),
    (("export", "--format", "=", "h"), ["html"]),
    (("export", "-f", "j"), ["json"]),
    (("run", "--pin", "="), ["core", "hwthread", "none", "numa", "socket"]),
    (("run", "--counters", "l"), ["likwid"]),
    (("run", "-c", "s"), ["site.json"]),
    (("run", "--", "mpirun", "--pi"), []),
    (("report", "--by", "n"), ["node", "numa"]),
    (("report", "--rank", ""), []),
    (("report", ""), ["my job.h5", "old"])])
def test_completion_of_values_and_files(moved, tmp_path, words, offers):
    (tmp_path / "old").mkdir()
    (tmp_path / "my job.h5").touch()
    (tmp_path / "site.json").touch()
    assert complete(moved, *words, cwd=tmp_path) == offers


def test_the_modules_find_their_tree_through_links(moved, tmp_path):
    need("modulecmd")
    for file in (moved / "share/jobprof/modulefiles").glob("*/*"):
        (tmp_path / file.parent.name).mkdir()
        (tmp_path / file.parent.name / file.name).symlink_to(file)
    script = '''export LD_PRELOAD=libm.so.6
        eval "$(modulecmd sh load jobprof-preload)"; command -v jobprof; echo "$LD_PRELOAD"
        eval "$(modulecmd sh purge)"; echo "$LD_PRELOAD"'''
    assert run("sh", "-c", script, env={"MODULEPATH": tmp_path}).stdout.split() == [
        f"{moved}/bin/jobprof", f"libm.so.6:{moved}/lib/libjobprof.so", "libm.so.6"]


def test_the_task_prolog_adds_the_library_once(moved):
    prolog, library = moved / "share/jobprof/slurm-task-prolog", moved / "lib/libjobprof.so"
    assert run(prolog, env={"LD_PRELOAD": "libm.so.6"}).stdout == (
        f"export LD_PRELOAD=libm.so.6:{library}\n")
    assert run(prolog, env={"LD_PRELOAD": library}).stdout == ""


def test_the_task_prolog_profiles_a_plain_slurm_job(moved, tmp_path):
    need("slurmctld", "slurmd", "munged")
    if os.geteuid() != 0:
        pytest.skip("Slurm needs root")
    run(RIGS / "cluster/slurm", "srun", "-N2", "-n2", "--mpi=pmix",
        f"--task-prolog={moved}/share/jobprof/slurm-task-prolog", *jacobi(tmp_path), cwd=tmp_path)
    path, = tmp_path.glob("*.h5")
    job = Report(path)["job"]
    assert (job["status"], job["nodes"], job["slurm_job"]) == ("complete", 2, "1")


def test_the_h5py_example(moved, tmp_path):
    job = Job(nodes=2)
    job.rates["PWR_PKG_ENERGY"] = [100, 150]
    job.refused["PWR_DRAM_ENERGY"] = "no DRAM domain"
    path = tmp_path / "job.h5"
    run(JOBPROF, "merge", job.write(path))
    example = sys.executable, moved / "share/doc/jobprof/examples/read_report.py", path
    assert run(*example, "cpu_power").stdout.splitlines() == [
        "./solver -n 4096: 16 ranks, 160.00 s, complete", "parallel efficiency: 98%",
        "MPI_Allreduce: 16000 calls, 51.200 s", "cpu_power on n0000: 200 W",
        "cpu_power on n0001: 300 W"]
    assert "no DRAM domain" in run(*example, "mem_power").stdout
