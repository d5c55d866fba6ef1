"""Jobs in which not every rank is profiled, or not at the same time or in the same way."""
import sys
import time

import journals
import pytest
from harness import JOBPROF, MPIS, Report, finish, mpirun, profile, program, run, start
from jobs import Place, results, settled, wait_for


def timed(command, **options):
    begun = time.monotonic()
    result = run(*command, **options)
    return result, time.monotonic() - begun


@pytest.mark.parametrize(
    "name, only, missing",
    [
        ("openmpi", "0", [1]),
        ("mpich", "1", [0]),
        ("openmpi-nodes", "0|2", [1]),
        ("mpich-nodes", "1|2", [0]),
        ("mpich-slurm", "0|2", [1]),
    ],
)
def test_an_agent_that_knows_of_an_unprofiled_rank_spares_everyone_the_wait(
    name, only, missing, tmp_path
):
    place = Place(name)
    result = run(
        *place.preloaded(tmp_path / "job.h5", "say", "sleep=0.3", "barrier", only=only),
        cwd=tmp_path,
    )
    assert result.stdout == f"hello from {place.ranks} ranks\n"
    assert results(tmp_path) == ["job.h5"]
    job = settled(tmp_path)["job"]
    assert (job["status"], job["missing_ranks"]) == ("partial", missing)
    assert "not every rank had jobprof preloaded" in job["ending"]
    assert job["efficiency"]["parallel"] is None


@pytest.mark.parametrize("name", ["openmpi-nodes", "mpich-nodes"])
def test_a_whole_node_without_the_preload_delays_the_end_by_ten_seconds_at_most(name, tmp_path):
    place = Place(name)
    _, bare_s = timed(place.bare("say"), cwd=tmp_path)
    result, seconds = timed(place.preloaded(tmp_path / "job.h5", "say", only="0|1"), cwd=tmp_path)
    assert seconds < bare_s + 10
    # MPICH adds warnings about the meeting that was given up.
    assert (
        result.stdout == "hello from 3 ranks\n"
        or place.mpi == "mpich"
        and result.stdout.startswith("hello")
    )
    assert results(tmp_path) == ["job.h5"]
    assert settled(tmp_path)["job"]["missing_ranks"] == [2]


@pytest.mark.parametrize("seconds", [10, pytest.param(150, marks=pytest.mark.slow)])
def test_a_late_rank(seconds, tmp_path):
    """All cases at once, since they only sleep."""
    jobs = {}
    for name, private in [
        ("mpich", False),
        ("mpich-nodes", False),
        ("openmpi-nodes", False),
        ("openmpi-nodes", True),
    ]:
        place, folder = Place(name), tmp_path / f"{name}{private}"
        command = place.preloaded(folder / "job.h5", "say", f"{place.ranks - 1}:sleep={seconds}")
        jobs[place, folder, private] = start(
            *command, cwd=tmp_path, env={"NODE_PRIVATE": folder if private else ""}
        )
    for (place, folder, private), job in jobs.items():
        assert finish(job, timeout=seconds + 60).stdout == f"hello from {place.ranks} ranks\n"
        if private:
            job = Report(f"{folder}.node1/job.h5")["job"]
            assert job["missing_ranks"] == [2] and "keeps its journal" in job["ending"]
            assert Report(f"{folder}.node2/job.h5.parts")["ranks"][0]["runtime_s"] >= seconds
        else:
            assert results(folder) == ["job.h5"]
            report = settled(folder)
            assert (
                report["job"]["status"] == "complete"
                and report["ranks"][-1]["runtime_s"] >= seconds
            )


FORWARDING = {
    "Open MPI": ("openmpi", [], {}),
    "with -x": ("openmpi", ["-x", "LD_PRELOAD=libm.so.6", "-x", "HOME"], {}),
    "with a list": ("openmpi", ["--mca", "mca_base_env_list", "HOME"], {}),
    "with a list in the environment": ("openmpi", [], {"OMPI_MCA_mca_base_env_list": "HOME"}),
    "Hydra": ("mpich", [], {}),
    "with -genvnone": ("mpich", ["-genvnone"], {}),
    "with -genv": ("mpich", ["-genv", "LD_PRELOAD", "libm.so.6"], {}),
}


@pytest.mark.parametrize("case", FORWARDING)
def test_run_reaches_every_node_and_program(case, tmp_path):
    mpi, options, env = FORWARDING[case]
    place = Place(f"{mpi}-nodes")
    (tmp_path / "mine.txt").write_text("EVENTSET\nSW0 PAGE_FAULTS\n\nMETRICS\nfaults SW0\n")
    hosts = place.launcher(ranks=False)
    second = ["--host", "node2:1"] if mpi == "openmpi" else []
    report = profile(
        tmp_path,
        *hosts,
        *options,
        "-n",
        2,
        place.actor,
        "touch=4",
        ":",
        *second,
        "-wdir",
        "/",
        "-n",
        1,
        place.actor,
        "touch=4",
        wrapper=place.rig,
        options=["-g", "mine.txt"],
        env=env,
    )
    assert (report["job"]["status"], report["job"]["nodes"]) == ("complete", 2)
    assert {metric["group"] for metric in report["metrics"] if metric["kind"] == "formula"} == {
        "mine"
    }


@pytest.mark.parametrize(
    "options, env", [(["--export=NONE"], {}), ([], {"SLURM_EXPORT_ENV": "NONE"})]
)
def test_run_gets_past_sruns_export_none(options, env, tmp_path):
    place = Place("mpich-slurm")
    report = profile(tmp_path, *place.launcher(), *options, place.actor, wrapper=place.rig, env=env)
    assert report["job"]["status"] == "complete"


def test_ranks_with_different_settings(tmp_path):
    place = Place("mpich-nodes")
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("EVENTSET\nSW0 TASK_CLOCK\n\nMETRICS\nbusy SW0\n")
    groups = {0: "a.txt", 1: "b.txt", 2: "b.txt"}
    programs = [
        word
        for rank, group in groups.items()
        for word in (":", "-n", 1, "-env", "JOBPROF_GROUPS", group, place.actor, "sleep=0.2")
    ]
    report = profile(tmp_path, *place.launcher(ranks=False), *programs[1:], wrapper=place.rig)
    assert any("different JOBPROF_ settings" in note["text"] for note in report["notes"])
    for metric in report["metrics"]:
        if metric["name"] == "busy" and len({value["host"] for value in metric["values"]}) == 1:
            assert metric["job"] is None and metric["unavailable"]


def test_a_launcher_that_does_not_match_its_mpi_is_named(tmp_path):
    place = Place("mpich-slurm")
    result = run(
        *place.rig,
        JOBPROF,
        "run",
        "-o",
        "job.h5",
        "srun",
        "-N1",
        "-n2",
        "--mpi=pmix",
        place.actor,
        "say",
        "sleep=0.5",
        cwd=tmp_path,
    )
    assert result.stdout == "hello from 1 ranks\n" * 2
    notes = " ".join(note["text"] for note in Report(tmp_path / "job.h5")["notes"])
    assert "separate MPI jobs" in notes or "other MPI programs" in notes


def test_a_spawned_job_gets_a_report_of_its_own(tmp_path):
    result = run(
        JOBPROF, "run", "-q", *mpirun("openmpi", 2), program("actor.c"), "spawn", cwd=tmp_path
    )
    assert result.stdout == "hello from 1 ranks\n"
    wait_for(lambda: len(list(tmp_path.glob("*.h5"))) == 2, "both reports")
    jobs = [Report(path)["job"] for path in tmp_path.glob("*.h5")]
    assert sorted((job["ranks"], job["status"]) for job in jobs) == [
        (1, "complete"),
        (2, "complete"),
    ]


def test_run_explains_a_program_that_uses_only_sessions(tmp_path):
    result = run(
        JOBPROF, "run", *mpirun("mpich", 2), program("sessions_only.c", "mpich"), cwd=tmp_path
    )
    assert result.stdout == "2 ranks\n" * 2 and not results(tmp_path)
    assert "no rank reported" in result.stderr and "sessions" in result.stderr


@pytest.mark.parametrize("mpi", MPIS)
def test_run_explains_a_static_program(mpi, tmp_path):
    (tmp_path / "static.c").write_text(
        '#include <stdio.h>\nint MPI_Init(void) { return puts("hi") < 0; }\n'
        "int main(void) { return MPI_Init(); }\n"
    )
    run("cc", "-static", "static.c", "-o", "static", cwd=tmp_path)
    result = run(JOBPROF, "run", *mpirun(mpi, 2), "./static", cwd=tmp_path)
    assert result.stdout == "hi\nhi\n" and "statically" in result.stderr


@pytest.mark.parametrize("case", ["parameter file", "app file"])
def test_run_where_open_mpi_takes_no_x(case, tmp_path):
    place = Place("openmpi-nodes")
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / "app").write_text(f"--host node1:2,node2:1 -n 3 {place.actor}\n")
    command = ["mpirun.openmpi", "--app", "app"]
    if case == "parameter file":
        (tmp_path / ".openmpi/mca-params.conf").write_text("mca_base_env_list = SITE=kept\n")
        command = [*place.launcher(), "sh", "-c", 'echo $SITE; exec "$0"', place.actor]
    report = profile(tmp_path, *command, wrapper=place.rig, env={"HOME": tmp_path})
    assert report["job"]["status"] == "complete"
    assert report.result.stdout == ("kept\n" * 3 if case == "parameter file" else "")


def test_programs_on_different_nodes_share_the_default_name(tmp_path):
    place = Place("mpich-nodes")
    (tmp_path / "ocean").symlink_to(place.actor)
    (tmp_path / "air").symlink_to(place.actor)
    run(
        *place.rig,
        JOBPROF,
        "run",
        *place.launcher(ranks=False),
        "-n",
        2,
        "./ocean",
        "recv",
        ":",
        "-n",
        1,
        "./air",
        "sleep=0.5",
        "abort=3",
        cwd=tmp_path,
        status=None,
    )
    (name,) = results(tmp_path)
    job = Report(tmp_path / name)["job"]
    assert job["missing_ranks"] == [] and "rank 2 called MPI_Abort" in job["ending"]


def test_a_host_with_an_agent_for_each_container_counts_once(tmp_path):
    job = journals.Job(nodes=3, ranks_per_node=2)
    job.hosts, job.gpus = ["a", "a", "b"], [50]
    report = Report(job.write(tmp_path / "job.h5"))
    assert report["job"]["nodes"] == 2
    assert [v["host"] for v in report.metric("nv_util")["values"] if v["scope"] == "node"] == [
        "a",
        "b",
    ]
    assert report.metric("flops_dp")["job"] == pytest.approx(6 * 10)
    assert "one host" in report.metric("cpu_power")["unavailable"]


def test_a_rank_that_would_adopt_the_agent_is_left_alone(tmp_path):
    subreaper = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1)\n"
    subreaper += "os.execv(sys.argv[1], sys.argv[1:])"
    result = run(
        JOBPROF,
        "run",
        *mpirun("mpich", 1),
        sys.executable,
        "-c",
        subreaper,
        program("own_state.c", "mpich"),
        cwd=tmp_path,
    )
    assert result.stdout.count("wait -1") == 4 and "adopts orphans" in result.stderr
