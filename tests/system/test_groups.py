"""`jobprof check FILE...` on LIKWID's groups, on site configurations and on bad files."""
import os
import re
from pathlib import Path

import pytest
from harness import JOBPROF, ROOT, run, sample

LIKWID_GROUPS = Path("/usr/share/likwid/perfgroups")
GROUP = "SHORT Mine\nEVENTSET\nPMC0 CYCLES\nMETRICS\nHeat [°C] PMC0\n"

# How many metrics of LIKWID 5.2.2 have a space or an undefined name in their formula.
BROKEN_IN_5_2_2 = {
    "ivybridgeEP/CACHES": 3, "ivybridgeEP/UNCORECLOCK": 1, "knl/HBM_OFFCORE": 6, "knl/L2": 4,
    "phi/VECTOR2": 1, "power8/CPISTACK1": 1, "sandybridge/L3CACHE": 3, "sandybridgeEP/L3CACHE": 3,
    "zen3/L2CACHE": 1, "zen3/L3CACHE": 1}


def check(*files, **options):
    return run(JOBPROF, "check", *files, **options)


def totals(path):
    """Event sets, events and metrics of a file without faults."""
    verdict = re.search(r": ok \((?:\d+ collectors?, )?"
                        r"(\d+) event sets?, (\d+) events?, (\d+) metrics?\)\n$",
                        check(path).stdout)
    return tuple(map(int, verdict.groups()))


def test_every_group_of_likwid():
    files = sorted(LIKWID_GROUPS.glob("*/*.txt"))
    if not files:
        pytest.skip("likwid is not installed")
    result = check(*files, status=None)
    assert result.stderr == ""
    verdicts = dict(re.findall(rf"^{LIKWID_GROUPS}/(\S+)\.txt: (.*)$", result.stdout, re.M))
    assert len(verdicts) == len(files)
    broken = {name: int(text.split()[0]) for name, text in verdicts.items() if "broken" in text}
    named = re.findall(r"\.txt:\d+: metric '", result.stdout)
    assert len(named) == sum(broken.values()) and len(broken) < len(files) / 40
    if len(files) == 717:
        assert broken == BROKEN_IN_5_2_2
        assert sum(map(int, re.findall(r"(\d+) events?,", result.stdout))) == 4917
        assert sum(map(int, re.findall(r"(\d+) metrics?\)", result.stdout))) == 5820


def test_the_manual_s_examples(tmp_path):
    manual = (ROOT / "docs/groups.md").read_text()
    for kind, name, expected in ("text", "g.txt", (1, 3, 2)), ("json", "c.json", (2, 2, 3)):
        (tmp_path / name).write_text(re.search(rf"```{kind}\n(.*?)```", manual, re.S)[1])
        assert totals(tmp_path / name) == expected


@pytest.mark.parametrize("clean, saved", [
    ("collectors.skx.json", "collectors.skx.json"),
    ("groups/ICX/FLOPS_DP.txt", "ICX-FLOPS_DP.txt"),
    ("groups/haswellEP/CBOX.txt", "haswellEP-CBOX.txt"),
    ("groups/haswellEP/L2.txt", "haswellEP-L2.txt"),
    ("groups/haswellEP/NUMA.txt", "haswellEP-NUMA.txt")])
def test_files_saved_from_a_web_page(clean, saved):
    assert totals(sample("as-saved") / saved) == totals(sample(clean))


def test_site_configurations():
    files = list(sample("site-configs").glob("*.json"))
    assert files and check(*files).stdout.count(": ok (") == len(files)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "g").write_text(GROUP + "Größe PMC1\n", encoding=encoding, newline="\r\n")
    assert "g:6: metric 'Größe': 'PMC1' is not defined" in check("g", cwd=tmp_path, status=1).stdout


def test_a_file_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "a").write_text(GROUP + "\x1b[2J PMC1\n")
    (tmp_path / "b").write_text("EVENTSET\n\x1b[2J\n")
    result = check("a", "b", cwd=tmp_path, status=1)
    assert "[2J" in result.stdout and "[2J" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize("make, cause", [
    (lambda p: None, "No such file"),
    (os.mkdir, "is a directory"),
    (os.mkfifo, "not a regular file"),
    (lambda p: p.write_bytes(b"\x89HDF\0\0"), "not plain text"),
    (lambda p: p.write_text(GROUP + "x" * 2**20), "limit of 1024 KiB"),
    (lambda p: p.write_text(GROUP + "m 1\n" * 1024), "g:1029: more than 1024 metrics"),
    (lambda p: p.write_text("EVENTSET\n" + "".join(f"C{i} X\n" for i in range(1025))),
     "g:1026: more than 1024 events"),
    (lambda p: p.write_text('{"a":' + "[" * 99999), "g:1: not valid JSON"),
    (lambda p: p.write_text('{"likwid": {"eventsets": [' + ",".join(
        257 * ['{"events": {"A": "X"}}']) + "]}}"), "more than 256 event sets")])
def test_one_message_for_a_bad_file(tmp_path, make, cause):
    make(tmp_path / "g")
    (message,) = check("g", cwd=tmp_path, status=1).stderr.splitlines()
    assert message.startswith("jobprof: g:") and cause in message


def test_groups_are_listed_with_descriptions():
    assert re.search(r"^Built-in groups:\n(  .*\n)*  overview +\w", check().stdout, re.M)


@pytest.mark.parametrize("config, status, verdict, note", [
    ('{"memstats": {}}', 0, "ok (1 collector,", "c.json: jobprof has no collector 'memstats'"),
    ('{"memstat": {"numa_stats": "true"}}', 1, "1 bad option (1 collector,",
     "memstat: option 'numa_stats' must be true or false"),
    ('{"netstat": {"include_device": ["eth0"]}}', 0, "ok (1 collector,",
     "netstat: unknown option 'include_device' is ignored"),
    ('{"nvidia": {}, "ibstat": {}, "memstat": {}}', 0, "ok (3 collectors,", None),
    ('{"likwid": {"eventsets": [{"events": {"PMC0": "X"}, '
     '"metrics": [{"name": "m", "calc": "PMC0"}]}]}}', 0, "ok (1 collector,",
     'no metric has "publish": true, so a report shows none of them')])
def test_what_a_configuration_would_not_measure(tmp_path, config, status, verdict, note):
    (tmp_path / "c.json").write_text(config)
    first, *notes = check("c.json", cwd=tmp_path, status=status,
                          env={"JOBPROF_GROUPS": "nonsense"}).stdout.splitlines()
    assert first.startswith(f"c.json: {verdict}") and notes == ([f"  {note}"] if note else [])


def test_a_group_by_its_name_unless_a_file_has_it(tmp_path):
    assert "/overview.json: ok (" in check("overview", cwd=tmp_path).stdout
    (tmp_path / "overview").write_text(GROUP)
    assert check("overview", cwd=tmp_path).stdout.startswith("overview: ok (1 event set,")
