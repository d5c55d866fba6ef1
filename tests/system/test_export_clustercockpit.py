"""The export for ClusterCockpit's job archive, of generated jobs."""
import json

import jsonschema
import numpy as np
import pytest

from harness import JOBPROF, run, sample
from journals import RATES, Job, Source, plan_of, steady

SLURM = {"SLURM_JOB_ID": "4711", "SLURM_CLUSTER_NAME": "alpha", "SLURM_JOB_PARTITION": "work",
         "SLURM_JOB_ACCOUNT": "fluids"}


class CollectedJob(Job):
    """Has the node collectors that the archive's schemas ask for."""

    def journal(self, node):
        journal = super().journal(node)
        for collector, name, unit, kind, combine, level in (
                ("cpustat", "cpu_user", "Percent", "rate", "mean", 90),
                ("loadavg", "load_one", "", "gauge", "mean", 7 + node),
                ("memstat", "mem_used", "kB", "peak", "sum", 1 << 20)):
            source = Source(self, collector)
            source.measure(name, unit, kind, combine)
            source.put("node", [0], level, steady)
            journal += source.chunks()
        source = Source(self, "netstat")
        for name, level in (("net_bytes_in", 2e6), ("net_bytes_out", 3e6)):
            source.measure(name, "bytes", "total")
            source.put("node", [0], level, steady)
        return journal + source.chunks()


def export(job, folder, *options):
    job.write(folder / "job.h5")
    result = run(JOBPROF, "export", "--format", "clustercockpit", "-o", folder / "cc", *options,
                 folder / "job.h5")
    meta, data = (json.loads((folder / "cc" / name).read_text())
                  for name in ("meta.json", "data.json"))
    return meta, data, result.stderr


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    job = CollectedJob(nodes=2)
    job.text["environment"] = SLURM
    job.rates["PWR_PKG_ENERGY"] = np.array([100, 150])
    job.gpus = [20, 60]
    return export(job, tmp_path_factory.mktemp("archive"))


def test_the_files_follow_the_schemas(archive):
    schemas = {f"embedfs://{file.name}": json.loads(file.read_text())
               for file in sample("clustercockpit-schemas").glob("*.schema.json")}

    def inlined(part):
        if not isinstance(part, dict):
            return part
        return inlined(schemas[part["$ref"]]) if "$ref" in part else {
            key: inlined(value) for key, value in part.items() if key != "$id"}

    def validate(instance, schema):
        jsonschema.Draft202012Validator(inlined(schema)).validate(instance)
        assert schema is data_schema or instance.keys() <= schema["properties"].keys()

    # The importer refuses unknown fields, and the "filesystems" that the schema demands.
    meta, data, _ = archive
    data_schema = schemas["embedfs://job-data.schema.json"]
    data_schema["required"].remove("filesystems")
    validate(meta, schemas["embedfs://job-meta.schema.json"])
    validate(data, data_schema)
    for name, scopes in data.items():
        validate(meta["statistics"][name], schemas["embedfs://job-metric-statistics.schema.json"])
        for scope in scopes.values():
            validate(scope, schemas["embedfs://job-metric-data.schema.json"])


def test_the_job_is_described(archive):
    meta, _, warnings = archive
    assert warnings == ""
    assert meta.items() >= {
        "jobId": 4711, "user": "u01", "cluster": "alpha", "subCluster": "work", "project": "fluids",
        "numNodes": 2, "numHwthreads": 16, "numAcc": 4, "shared": "none", "jobState": "completed",
        "startTime": 1800000000, "duration": 160}.items()
    assert meta["resources"][1] == {"hostname": "n0001", "hwthreads": list(range(8)),
                                    "accelerators": ["0", "1"]}


@pytest.mark.parametrize("name, unit, nodes", [
    ("flops_any", {"prefix": "G", "base": "F/s"}, [80, 80]),
    ("cpu_power", {"base": "W"}, [200, 300]),
    ("clock", {"prefix": "M", "base": "Hz"}, [2400, 2400]),
    ("ipc", {"base": "IPC"}, [2, 2]),
    ("cpu_load", {"base": ""}, [7, 8]),
    ("cpu_user", {"base": ""}, [90, 90]),
    ("mem_used", {"prefix": "G", "base": "B"}, [2**30 / 1e9] * 2),
    ("net_bw", {"prefix": "M", "base": "B/s"}, [5, 5]),
    ("acc_utilization", {"base": ""}, [40, 40])])
def test_values_are_those_of_one_node(archive, name, unit, nodes):
    meta, data, _ = archive
    assert meta["statistics"][name] == {
        "unit": unit, "min": pytest.approx(min(nodes), 1e-3),
        "avg": pytest.approx(np.mean(nodes), 1e-3), "max": pytest.approx(max(nodes), 1e-3)}
    assert (data[name]["node"]["unit"], data[name]["node"]["timestep"]) == (unit, 2)
    assert [series["data"] for series in data[name]["node"]["series"]] == [
        pytest.approx([level] * 80, 1e-3) for level in nodes]


def test_each_accelerator_has_a_series(archive):
    assert [(series["hostname"], series["id"], series["statistics"]["avg"])
            for series in archive[1]["acc_utilization"]["accelerator"]["series"]] == [
        ("n0000", "0", 20), ("n0000", "1", 60), ("n0001", "0", 20), ("n0001", "1", 60)]


def test_resampling_keeps_the_time_of_a_change(tmp_path):
    job = Job()
    job.shape = lambda progress: np.where(progress < 0.105, 1, 3)  # from 17.6 s on
    _, data, _ = export(job, tmp_path)
    assert data["cpu_power"]["node"]["series"][0]["data"][7:10] == pytest.approx(
        [300, (1.6 * 300 + 0.4 * 900) / 2, 900], 1e-3)


def test_flops_any_is_the_sites_own(tmp_path):
    job = Job()
    (tmp_path / "site.json").write_text(json.dumps({"likwid": {"eventsets": [{
        "events": {"PMC0": "FP_ARITH_INST_RETIRED_SCALAR_DOUBLE"},
        "metrics": [{"name": "flops_dp", "unit": "MFlops/s", "calc": "1E-6*PMC0/time"},
                    {"name": "flops_any", "unit": "MFlops/s", "calc": "2E-6*PMC0/time"}]}]}}))
    job.plan = plan_of(tmp_path / "site.json", "likwid")
    meta, _, _ = export(job, tmp_path)
    assert meta["statistics"]["flops_any"]["avg"] == pytest.approx(
        2 * 8 * RATES["FP_ARITH_INST_RETIRED_SCALAR_DOUBLE"] / 1e9, 1e-3)


def test_a_short_killed_job_without_counters_or_slurm(tmp_path):
    job = CollectedJob(runtime=0.3)
    job.refused = dict.fromkeys(
        (name for each in job.plan["sets"] for _, name in each["events"]), "no PMU")
    job.kill()
    meta, data, warnings = export(job, tmp_path)
    assert (meta["jobState"], meta["duration"]) == ("failed", 1)
    assert data["cpu_user"]["node"]["series"][0]["data"] == [90]
    assert not {"flops_any", "mem_bw"} & {*data, *meta["statistics"]}
    assert all(word in warnings for word in ("flops_any, mem_bw", "--cluster", "--job-id"))


@pytest.mark.parametrize("first, others, limit_s, state", [
    (15, 15, None, "cancelled"), (2, 9, None, "cancelled"), (15, 15, 3600, "cancelled"),
    (15, 15, 150, "timeout"), (11, 15, 150, "failed"), (9, 15, None, "failed"),
    (0, 15, None, "failed")])
def test_the_state_goes_by_the_first_signal(tmp_path, first, others, limit_s, state):
    job = Job()
    job.kill()
    job.ranks["code"] = others
    job.ranks["code"][3], job.ranks["runtime_s"][3] = first, 159
    if limit_s:
        job.text["environment"] = {"SLURM_JOB_END_TIME": f"{job.start_time + limit_s:.0f}"}
    assert export(job, tmp_path)[0]["jobState"] == state


def test_options_override_slurm(tmp_path):
    job = Job()
    job.text["environment"] = SLURM
    meta, _, _ = export(job, tmp_path, "--cluster=a", "--subcluster=b", "--project=c", "--job-id=9")
    assert [meta[key] for key in ("cluster", "subCluster", "project", "jobId")] == [*"abc", 9]
