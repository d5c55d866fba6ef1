"""Counts and bytes of MPI calls, in every MPI and language, against what the programs state."""
import re
import shutil

import h5py
import pytest

from calls import MPIS, PROGRAMS, assert_as_stated, assert_language, declares, profile_calls
from harness import LIBRARY, ROOT, Report, mpirun, need, profile, program, run

each_mpi = pytest.mark.parametrize("mpi", MPIS)
each_fortran_mpi = pytest.mark.parametrize("mpi", [m for m in MPIS if not m.endswith("abi")])


@each_mpi
@pytest.mark.parametrize("flags", [(), ("-DLARGE",)], ids=["plain", "large"])
def test_every_family(tmp_path, mpi, flags):
    if flags and not declares(mpi, "MPI_Send_c"):
        pytest.skip(f"{mpi} has no large-count functions")
    assert_as_stated(tmp_path, profile_calls(tmp_path, mpi, 3, "families.c", flags=flags))


@each_mpi
@pytest.mark.parametrize("source", ["language.c", "language.cpp"])
def test_c_and_cpp(tmp_path, mpi, source):
    assert_language(tmp_path, profile_calls(tmp_path, mpi, 2, source))


@each_fortran_mpi
@pytest.mark.parametrize("flags", [("-DHEADER", "-fallow-argument-mismatch"), (), ("-DF08",),
                                   ("-DF08", "-DBARE")],
                         ids=["mpif.h", "mpi", "mpi_f08", "mpi_f08-without-ierror"])
def test_fortran(tmp_path, mpi, flags):
    assert_language(tmp_path, profile_calls(tmp_path, mpi, 2, "language.F90", flags=flags))


@each_fortran_mpi
def test_mixed_c_and_fortran(tmp_path, mpi):
    flags = ["-DLARGE"] if declares(mpi, "MPI_Send_c") else []
    run(f"mpicc.{mpi}", *flags, "-c", PROGRAMS / "mixed.c", cwd=tmp_path)
    run(f"mpif90.{mpi}", *flags, PROGRAMS / "mixed.F90", "mixed.o", "-o", "mixed", cwd=tmp_path)
    assert_as_stated(tmp_path, profile(tmp_path, *mpirun(mpi, 2), "./mixed"))


@pytest.mark.skipif("openmpi" not in MPIS, reason="the distribution's mpi4py is for Open MPI")
def test_mpi4py(tmp_path):
    if run("/usr/bin/python3", "-c", "import mpi4py", status=None).returncode:
        pytest.skip("mpi4py is not installed")
    assert_language(tmp_path, profile(tmp_path, *mpirun("openmpi", 2), "/usr/bin/python3",
                                      PROGRAMS / "language.py"))


def test_sizes_are_binned_by_rank_and_function(tmp_path):
    report = profile_calls(tmp_path, MPIS[0], 3, "families.c")
    with h5py.File(report.path) as file:
        names = [name.decode() for name in file["mpi/functions"]["name"]]
        rows = file["mpi/sizes"][:]

    def bins(rank, name):
        return {row["min_bytes"]: row["count"] for row in rows
                if (row["rank"], names[row["function"]]) == (rank, name)}

    assert bins(0, "MPI_Recv") == {32768: 3}
    assert bins(0, "MPI_Sendrecv_replace") == {4: 1}
    assert bins(0, "MPI_Send") == {0: 1}
    assert bins(0, "MPI_Wait") == {}
    assert [bins(rank, "MPI_Iscatterv") for rank in range(3)] == [{4: 1}, {8: 1}, {8: 1}]
    # 8 bytes times 1, 8, 15 ... 99, then 40 and 12 bytes.
    assert bins(0, "MPI_Bcast") == {8: 2, 32: 1, 64: 2, 128: 2, 256: 4, 512: 6}


@each_mpi
@pytest.mark.parametrize("waves, threads, calls", [(1, 4, 100000), (300, 3, 20), (1, 600, 50)],
                         ids=["hot", "coming-and-going", "more-than-the-tally-holds"])
def test_threads_lose_no_count(tmp_path, mpi, waves, threads, calls):
    assert_as_stated(tmp_path, profile_calls(tmp_path, mpi, 1, "threads.c", waves, threads, calls))


@each_mpi
def test_runs_of_polls_are_counted_however_they_end(tmp_path, mpi):
    assert_as_stated(tmp_path, profile_calls(tmp_path, mpi, 1, "streaks.c"))


@each_mpi
def test_callbacks_longjmp_fork_and_errno(tmp_path, mpi):
    assert_as_stated(tmp_path, profile_calls(tmp_path, mpi, 1, "escapes.c"))


@each_mpi
def test_a_program_with_sessions_alone_is_unharmed(tmp_path, mpi):
    if not declares(mpi, "MPI_Session_init"):
        pytest.skip(f"{mpi} has no sessions")
    result = run(*mpirun(mpi, 2), "env", f"LD_PRELOAD={LIBRARY}",
                 program("sessions_only.c", mpi), cwd=tmp_path)
    assert result.stdout == "2 ranks\n" * 2


@each_mpi
@pytest.mark.parametrize("first", [False, True], ids=["after-us", "before-us"])
def test_beside_another_tool(tmp_path, mpi, first):
    tool = program(PROGRAMS / "other_tool.c", mpi, "-shared", "-fPIC", *["-DCHAINED"] * first)
    order = f"{tool}:{LIBRARY}" if first else f"{LIBRARY}:{tool}"
    result = run(*mpirun(mpi, 2), "env", f"LD_PRELOAD={order}", "JOBPROF_OUTPUT=job.h5",
                 program(PROGRAMS / "language.c", mpi), cwd=tmp_path)
    assert result.stdout == "the other tool saw 30000 sends\n" * 2
    assert_language(tmp_path, Report(tmp_path / "job.h5"))


def test_an_unknown_mpi_is_only_forwarded_to(tmp_path):
    source = PROGRAMS / "unknown_mpi.c"
    run("cc", "-DLIBRARY", "-shared", "-fPIC", source, "-o", tmp_path / "libserial.so")
    run("cc", source, tmp_path / "libserial.so", "-o", tmp_path / "app")
    result = run("./app", cwd=tmp_path, env={"LD_PRELOAD": LIBRARY}, status=7)
    assert result.stdout == "1 2 3 4 5 6 7 8 9 10 11 -5000000000\n42\n"
    assert re.fullmatch(r"jobprof: .*not profiled.*MPI library.*\n", result.stderr)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app", "libserial.so"]


def test_a_program_that_probes_for_mpi_gets_an_error(tmp_path):
    probe = "import ctypes; print(ctypes.CDLL(None).MPI_Init(None, None) != 0)"
    result = run("/usr/bin/python3", "-c", probe, cwd=tmp_path, env={"LD_PRELOAD": LIBRARY})
    assert result.stdout == "True\n"
    assert "MPI_Init, which no loaded MPI defines" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-Wl,-z,now", "-Wl,-z,norelro"])
def test_weak_references_still_say_that_there_is_no_mpi(tmp_path, flags):
    run("cc", "-fPIC", flags, PROGRAMS / "weak.c", "-o", "app", cwd=tmp_path)
    result = run("./app", cwd=tmp_path, env={"LD_PRELOAD": LIBRARY})
    assert result.stdout + result.stderr == "no MPI\n"


@each_mpi
def test_weak_references_of_a_module_say_what_its_mpi_has(tmp_path, mpi):
    module = program(PROGRAMS / "weak.c", mpi, "-shared", "-fPIC", "-Wl,--no-as-needed")
    run("cc", "-DHOST", PROGRAMS / "weak.c", "-o", "host", "-ldl", cwd=tmp_path)
    command = [*mpirun(mpi, 1), "./host", module]
    bare = run(*command, cwd=tmp_path).stdout
    assert re.fullmatch(r"1 . . 0\n", bare)
    assert profile(tmp_path, *command).result.stdout == bare


def symbols(library, *options):
    return {line.split()[-1] for line in run("nm", "-D", *options, library).stdout.splitlines()}


def test_a_process_without_mpi_pays_little():
    need("nm", "readelf")
    assert all(re.match("MPI_|mpi_.*_$", name) for name in symbols(LIBRARY, "--defined-only"))
    assert not [name for name in symbols(LIBRARY, "-u") if "mpi_" in name.lower()]
    needed = re.findall(r"NEEDED.*\[(.*?)[.-]", run("readelf", "-d", LIBRARY).stdout)
    assert set(needed) <= {"libc", "libdl", "libpthread", "ld"}
    assert run("readelf", "-r", LIBRARY).stdout.count(" R_") < 150
    result = run(shutil.which("true"), env={"LD_PRELOAD": LIBRARY, "LD_BIND_NOW": 1})
    assert result.stdout + result.stderr == ""


def table():
    text = (ROOT / "common/functions.def").read_text()
    rows = re.findall(r"^JP_FUNCTION\((\w+), (\w+), (\d+), (\d+), \w+, \w+,\s+(.*)\)$", text, re.M)
    assert len(rows) == text.count("JP_FUNCTION(")
    return rows


@each_mpi
def test_the_table_agrees_with_the_header(tmp_path, mpi):
    """Reaches the functions that no program here calls."""
    need(f"mpicc.{mpi}")
    header = run(f"mpicc.{mpi}", "-E", "-P", PROGRAMS / "facts.h").stdout
    declared = {name: arguments.split(",")
                for name, arguments in re.findall(r"\bint\s+MPI_(\w+)\s*\(([^)]*)\)", header)}
    rows = [row for row in table() if row[0] in declared]
    assert len(rows) > 160
    ours = symbols(LIBRARY, "--defined-only")
    for name, lower, c_args, fortran_args, rule in rows:
        arguments = declared[name]
        strings = sum(bool(re.search(r"\bchar\b", argument)) for argument in arguments)
        assert (lower, int(c_args), int(fortran_args)) == (
            name.lower(), len(arguments), len(arguments) + 1 + strings)
        assert f"{name}_c" not in declared or f"MPI_{name}_c" in ours
        if block := re.search(r"(?:BLOCK|ROOTED)\((\d+)", rule):
            assert "count" in arguments[int(block[1])], name
            assert "MPI_Datatype" in arguments[int(block[1]) + 1], name
        if "LATER" in rule:
            assert "MPI_Request" in arguments[-1], name


@each_fortran_mpi
def test_every_fortran_name_of_a_function_is_covered(mpi):
    linked = run("ldd", program(PROGRAMS / "language.F90", mpi, "-DF08")).stdout
    theirs = set().union(*(symbols(path, "--defined-only")
                           for path in re.findall(r"=> (\S*/libmpi\S*)", linked)))
    stems = "|".join(row[1] for row in table())
    pattern = re.compile(f"mpi_({stems})(_c)?(_cptr|_f08(ts)?(_large)?)?_")
    wanted = set(filter(pattern.fullmatch, theirs))
    assert len(wanted) > 300
    assert wanted - symbols(LIBRARY, "--defined-only") == set()
