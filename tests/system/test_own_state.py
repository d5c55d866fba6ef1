"""The application's state is its own, and processes that never call MPI see nothing."""
import os
import re

import pytest
from harness import JOBPROF, LIBRARY, ROOT, mpirun, need, program, run
from jobs import Place, results, settled


@pytest.mark.parametrize("name", ["openmpi", "mpich", "openmpi-nodes", "mpich-nodes"])
def test_the_program_sees_what_it_sees_without_jobprof(name, tmp_path):
    place = Place(name)
    binary = program("own_state.c", place.mpi)
    steps = [] if place.kind else ["descriptors"]  # between nodes MPI's own vary
    bare, profiled = (
        run(
            *place.preloaded(tmp_path / "job.h5", *steps, binary=binary, only=only), cwd=tmp_path
        ).stdout
        for only in ("none", "*")
    )

    def own(stdout):
        """UCX warns of the pending receive, with the time of day."""
        return [line for line in stdout.splitlines() if "UCX" not in line]

    assert own(profiled) == own(bare)
    assert "own child 1, status 7, shell 5" in bare and "errors 1, wildcard untouched 1" in bare
    assert settled(tmp_path)["job"]["status"] == "complete"


def test_a_locale_with_a_decimal_comma(tmp_path):
    need("localedef")
    if run(
        "localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8", status=None
    ).returncode:
        pytest.skip("the sources of the German locale are not installed")
    (tmp_path / "half.txt").write_text("EVENTSET\nSW0 TASK_CLOCK\n\nMETRICS\nhalf 0.5*SW0/SW0\n")
    result = run(
        *Place("mpich").preloaded(
            tmp_path / "job.h5",
            binary=program("own_state.c", "mpich"),
            LOCPATH=tmp_path,
            LC_ALL="de_DE.UTF-8",
            JOBPROF_INTERVAL=0.05,
            JOBPROF_GROUPS="half.txt",
        ),
        cwd=tmp_path,
    )
    assert result.stdout.count("half is 0,5") == 4 and result.stderr.count("jobprof:") == 1
    half = settled(tmp_path).metric("half")
    assert half["job"] == 0.5 or half["unavailable"]


def test_a_program_with_its_own_hdf5_and_hwloc(tmp_path):
    """Stand-ins that would end the rank if anything but the program called them."""
    (tmp_path / "own.c").write_text(
        "#include <stdlib.h>\n"
        + "".join(
            f"void {name}(void) {{ abort(); }}\n"
            for name in (
                "H5open",
                "H5Fcreate",
                "H5check_version",
                "pfm_initialize",
                "timer_start",
                "json_loads",
                "g_malloc",
            )
        )
    )
    binary = tmp_path / "actor"
    run(
        "mpicc.mpich",
        "-D_GNU_SOURCE",
        "-rdynamic",
        ROOT / "tests/programs/actor.c",
        "own.c",
        "-o",
        binary,
        cwd=tmp_path,
    )
    result = run(
        *mpirun("mpich", 2),
        "sh",
        "-c",
        'exec "$0" say ready wait & until [ -e ready.$PMI_RANK ]; '
        "do sleep 0.05; done; cat /proc/$!/maps >maps.$PMI_RANK; "
        "until [ -s maps.0 ]; do sleep 0.05; done; "
        "touch go; wait $!",
        binary,
        cwd=tmp_path,
        env={"LD_PRELOAD": LIBRARY, "JOBPROF_OUTPUT": tmp_path / "job.h5"},
    )
    assert result.stdout == "hello from 2 ranks\n"
    maps = (tmp_path / "maps.0").read_text()
    assert "libjobprof.so" in maps
    assert not [name for name in ("hdf5", "likwid", "libpfm", "jansson", "glib") if name in maps]
    assert settled(tmp_path)["job"]["status"] == "complete"


def test_another_hdf5_on_the_jobs_library_path_does_not_reach_the_writer(tmp_path):
    soname = re.search(r"libhdf5\S*", run("objdump", "-p", JOBPROF).stdout)[0]
    (tmp_path / "other.c").write_text("int H5open;\n")
    run("cc", "-shared", "-fPIC", "other.c", "-o", soname, cwd=tmp_path)
    run(*Place("mpich").preloaded(tmp_path / "job.h5", LD_LIBRARY_PATH=tmp_path), cwd=tmp_path)
    assert results(tmp_path) == ["job.h5"]


@pytest.mark.parametrize("bind_now", ["", "1"])
def test_a_process_that_never_calls_mpi_sees_nothing(bind_now, tmp_path):
    def seen(**env):
        result = run(
            "sh",
            "-c",
            "ls /proc/self/fd /proc/self/task | wc -l; grep ^Sig[BIC] /proc/self/status; "
            "grep -o '/.*so.*' /proc/self/maps | sort -u",
            cwd=tmp_path,
            env={"LD_BIND_NOW": bind_now} | env,
        )
        return {*result.stdout.splitlines(), result.stderr}

    assert seen(LD_PRELOAD=LIBRARY) ^ seen() == {str(LIBRARY)}
    assert os.listdir(tmp_path) == []
