"""Picks from tare's JSON and CSV."""

import csv
import io


def by_name(items):
    return {item["name"]: item for item in items}


def column(items, key):
    return {item["name"]: item[key] for item in items}


def medians(report):
    """The row of each benchmark's median, by its name."""
    return {row["run_name"]: row for row in report["benchmarks"]
            if row.get("aggregate_name") == "median"}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))
