"""The HTML export of generated jobs: what it says and draws, and what it never does."""
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pytest

from harness import JOBPROF, Report, run
from journals import STARTING, Job, Source, large_job


class Page(HTMLParser):
    """A tree of the page. An element whose end tag HTML lets one leave out ends with its parent."""

    def __init__(self, job, folder, *options):
        super().__init__()
        self.report = folder / "job.h5"
        job.write(self.report)
        self.html = run(JOBPROF, "export", "--format", "html", *options, self.report).stdout
        self.root = Element("page")
        self.open = [self.root]
        self.feed(self.html)
        assert self.open == [self.root]
        assert not re.search(r"\b(nan|inf)\b", self.html)

    def handle_starttag(self, tag, attrs):
        element = SubElement(self.open[-1], tag, dict(attrs))
        if tag != "meta":
            self.open.append(element)

    def handle_endtag(self, tag):
        while (closed := self.open.pop().tag) != tag:
            assert closed in ("li", "tr", "th", "td")

    def handle_data(self, data):
        SubElement(self.open[-1], "data").text = data

    def find(self, id):
        return self.root.find(f".//*[@id='{id}']")

    def marks(self, id, name):
        return self.find(id).findall(f".//*[@class='{name}']")

    def text(self, id=None):
        return text_of(self.find(id) if id else self.root)


def text_of(element):
    return " ".join(text.strip() for text in element.itertext() if text.strip())


def heat_map(page):
    """The opacity of each cell of the MPI map, and NaN where it has no data."""
    cells = page.marks("ranks", "cells")[0]
    grid = np.full((int(cells.get("viewbox").split()[3]), 100), -1.0)
    for path in cells:
        for x, y, width in re.findall(r"M(\d+) (\d+)\.5h(\d+)", path.get("d")):
            grid[int(y), int(x):int(x) + int(width)] = float(path.get("opacity", "nan"))
    return grid


def test_the_page_tells_the_story_of_an_uneven_job(tmp_path):
    job = Job(nodes=2, ranks_per_node=4)
    job.call("MPI_Barrier", count=100, seconds=np.where(job.ranks["rank"] == 5, 0, 76.8))
    page = Page(job, tmp_path)
    assert "./solver -n 4096" in page.text() and "8 ranks on 2 nodes" in page.text()
    assert "Parallel efficiency 56%" in page.text("efficiency")
    assert "Load balance 57%" in page.text("efficiency")
    findings = Report(page.report)["findings"]
    assert findings and all(f[part] in page.text("findings")
                            for f in findings for part in ("id", "text", "advice"))
    assert "CPU power 600 W" in page.text("timelines")
    assert page.text("calls").index("MPI_Barrier 42%") < page.text("calls").index("MPI_Allreduce")
    assert "8,000 calls of 64 KiB to under 128 KiB" in page.text("calls")
    shades = heat_map(page)
    assert shades[5].max() < 0.1 and np.delete(shades, 5, 0) == pytest.approx(0.5, abs=0.1)


def test_a_timeline_is_drawn_against_its_axes(tmp_path):
    job = Job()
    job.shape = lambda progress: np.where(progress < 0.245, 1, 2)
    card, = (card for card in Page(job, tmp_path).marks("timelines", "card")
             if text_of(card).startswith("CPU power"))
    labels = {text_of(label): label for label in card.iter("text")}
    x, y = ({text: float(label.get(axis)) for text, label in labels.items()} for axis in "xy")
    steps = np.array(re.findall(r"V([\d.]+)H([\d.]+)", card.find(".//*[@class='line']").get("d")),
                     float)
    watts = 200 + 200 * (steps[:, 0] + 4 - y["200"]) / (y["400"] - y["200"])  # 4 to the baseline
    seconds = 50 + 50 * (steps[:, 1] - x["50 s"]) / (x["100 s"] - x["50 s"])
    assert "W" in labels and watts == pytest.approx([300] * 25 + [600] * 75, 0.01)
    assert seconds[[24, 99]] == pytest.approx([40, 160], 0.01)


def test_the_timeline_of_an_amount_is_labelled_as_a_rate(tmp_path):
    assert re.search(" 48.0 kJ [^/]* J/s ", Page(Job(), tmp_path).text("timelines"))


def test_a_partial_job(tmp_path):
    job = Job(nodes=3, ranks_per_node=2)
    job.kill({0: "MPI_Recv", 4: "MPI_Recv", 5: "MPI_Recv"}, seconds=60)
    job.missing_nodes = {1}
    page = Page(job, tmp_path)
    assert "Missing ranks: 2-3 Rank 1:" in page.text()
    assert re.search("killed, outside MPI Rank 0 and 2 more.* killed, in MPI_Recv", page.text())
    assert np.isnan(heat_map(page)).all(axis=1).tolist() == [0, 0, 1, 1, 0, 0]


def test_a_job_without_counters(tmp_path):
    job = Job()
    job.refused = dict.fromkeys(
        (name for each in job.plan["sets"] for _, name in each["events"]), "this VM has no PMU")
    page = Page(job, tmp_path, "--peak-flops=1TFLOP/s")
    assert page.find("roofline") is None and "FLOP" not in page.text("timelines")
    assert "mem_bw" in page.text("gaps") and "this VM has no PMU" in page.text("gaps")


@pytest.mark.parametrize("runtime, last_tick", [(0.004, "4 ms"), (5 * 86400, "5 d")])
def test_very_short_and_very_long_jobs(tmp_path, runtime, last_tick):
    page = Page(Job(ranks_per_node=1, sockets=1, runtime=runtime), tmp_path)
    assert f"{last_tick} whole run" in page.text("ranks")


def test_a_job_that_died_in_mpi_init(tmp_path):
    job = Job(ranks_per_node=2)
    job.call("MPI_Allreduce", count=0)
    job.ranks["state"], job.ranks["cpu_s"] = STARTING, 0
    job.process = job.counters = lambda *_: Source(job, "process")
    job.runtime = job.ranks["runtime_s"] = 0
    page = Page(job, tmp_path)
    assert "starting up" in page.text() and "Parallel efficiency -" in page.text("efficiency")
    assert page.find("timelines") is page.find("ranks") is page.find("calls") is None


def test_the_roofline_has_only_the_ceilings_that_were_given(tmp_path):
    job = Job(nodes=2)
    bare = Page(job, tmp_path / "bare")
    assert not bare.marks("roofline", "roof") and "80.0 GFLOP/s" in bare.text("roofline")

    # With these peaks the job is at the ridge.
    bandwidth = Report(bare.report).metric("mem_bw")
    page = Page(job, tmp_path / "given", "--peak-flops", "80 GFLOP/s",
                f"--peak-bandwidth={bandwidth['job'] / 2}{bandwidth['unit']}")
    dot, = page.marks("roofline", "job")
    slope, ceiling = page.marks("roofline", "roof")
    place = f"{dot.get('cx')} {dot.get('cy')}"
    assert slope.get("d").endswith(f"L{place}") and ceiling.get("d").startswith(f"M{place}")
    assert page.text("roofline").count("100% of the given peak") == 2


def test_placement(tmp_path):
    job = Job(nodes=3, ranks_per_node=4, cores=6)
    job.cpus = ["0-1", "3", "3", "5"]
    page = Page(job, tmp_path)
    card, = page.marks("topology", "card")
    assert text_of(card).startswith("n0000 and 2 nodes like it")
    assert [[text_of(box) for box in socket.iter("i")]
            for socket in page.marks("topology", "cores")] == [["0", "0", ""], ["×2", "", "3"]]


def test_one_straggler_shows_among_many_ranks(tmp_path):
    job = large_job(4)
    for name in list(job.calls):
        job.call(name, count=1, seconds=np.where(job.ranks["rank"] == 333, 0, 128))
    page = Page(job, tmp_path)
    assert len(heat_map(page)) == 128
    assert "rank 333: 0%" in page.text("ranks")


def with_text(job, text, metrics=1):
    """Puts `text` wherever a user can."""
    job.hosts = [f"{node}{text}" for node in range(job.nodes)]
    job.text |= dict.fromkeys(("user", "directory", "program", "command", "mpi_library", "cpu"),
                              text)
    job.text["environment"] = {"SLURM_JOB_ID": text, "OMP_PLACES": text}
    job.failures = {f"{i}{text}": f"{i}{text}" for i in range(metrics)}
    first = job.plan["sets"][0]["metrics"]
    first += [first[0] | {"group": text, "name": f"{i}{text}", "unit": text, "publish": True}
              for i in range(metrics)]
    return job


def test_text_stays_text_and_nothing_is_loaded(tmp_path):
    text = "\"'></title></pre><script src=x></script><b onclick=x>&amp; %s ü"
    job = with_text(Job(nodes=2), text)
    job.call("MPI_Barrier", count=100, seconds=np.where(job.ranks["rank"] == 5, 0, 80))
    page = Page(job, tmp_path)
    assert text_of(page.root.find(".//pre")) == text
    assert all(text in page.text(id) for id in ("timelines", "topology", "gaps", "metrics"))
    assert not page.root.findall(".//script")
    assert not any(name in ("src", "href") or name.startswith("on")
                   for element in page.root.iter() for name in element.attrib)
    assert not re.search(r"url\(|@import|https?:", page.html)


def test_the_page_stays_under_two_megabytes(tmp_path):
    random = np.random.default_rng(1)
    job = with_text(Job(nodes=2, ranks_per_node=64, cores=4096), '"' * 1200, metrics=40)
    job.text["command"] = '"' * 200000
    job.call("MPI_Barrier", count=100, seconds=random.uniform(50, 80, 128))
    job.shape = job.memory_shape = lambda progress: 2 * (np.arange(len(progress)) % 2)
    page = Page(job, tmp_path)
    assert len(page.html.encode()) < 2e6
    assert "Not shown" in page.text("topology") and "Not shown" in page.text("metrics")
