#!/usr/bin/env python3
"""Reads a report with h5py alone, by the layout in docs/report-format.md.

    read_report.py REPORT [METRIC]

Prints the job's efficiency and findings, its three longest MPI functions, and one metric by node.
"""
import math
import sys

import h5py  # type: ignore


def text(value: bytes) -> str:
    """Strings are UTF-8. They come from the job, so keep control characters off the terminal."""
    return "".join(c if c.isprintable() else "?" for c in value.decode(errors="replace"))


def print_job(report: h5py.File) -> None:
    job = report["job"][0]
    print(f"{text(job['command'])}: {job['ranks']} ranks, {job['runtime_s']:.2f} s, "
          f"{text(job['status'])}")
    if not math.isnan(job["parallel_efficiency"]):  # NaN means "not measured"
        print(f"parallel efficiency: {job['parallel_efficiency']:.0%}")
    for finding in report["findings"][:]:
        print(f"{text(finding['id'])}: {text(finding['text'])}")

    functions = report["mpi/functions"][:]
    for function in functions[functions["time_s"].argsort()[::-1][:3]]:
        print(f"{text(function['name'])}: {function['count']} calls, {function['time_s']:.3f} s")


def print_metric(report: h5py.File, name: str) -> None:
    """Tables refer to each other by row number: here values to metrics and to nodes."""
    hosts, values = report["nodes"]["host"], report["values/node"][:]
    found = [(row, m) for row, m in enumerate(report["metrics"][:]) if text(m["name"]) == name]
    if not found:
        sys.exit(f"the report has no metric '{name}'")
    for row, metric in found:
        if metric["unavailable"]:
            print(f"{name} is unavailable: {text(metric['unavailable'])}")
        for value in values[values["metric"] == row]:
            host = text(hosts[value["node"]])
            print(f"{name} on {host}: {value['value']:.4g} {text(metric['unit'])}")


def main(path: str, metric: str = "rss") -> None:
    try:
        report = h5py.File(path, "r")
    except OSError as error:
        sys.exit(f"'{path}': {error}")
    with report:
        if "format" not in report.attrs or report.attrs.get("format_version") != 1:
            sys.exit(f"'{path}' is not a jobprof report of version 1")
        print_job(report)
        print_metric(report, metric)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
