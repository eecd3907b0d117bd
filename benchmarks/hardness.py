"""Holds each sign of hardness against agents' pass rates.

Usage: .venv/bin/python benchmarks/hardness.py FOLDER... [--results TABLE]

Each FOLDER is a benchmark whose tasks have trials, from `prove` or `run`. With --results, each is a
clone, and TABLE is a CSV file with the columns `task` and `passed`, in which a task's name holds
the hash of its commit, as in SWE-bench Pro.

It prints Spearman's correlation of each sign with the pass rate, so a sign of hardness is negative.
Candidates compete within one repository, so both are ranked within each. The p-values are by
permutation, and are adjusted by Holm's method. The last column takes the fix's size out of both.
"""

import argparse
import csv
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.stats import rankdata

from snowpr.benchmark import Benchmark
from snowpr.benchmark.signs import signs_of
from snowpr.git.command import GitError
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.mining.diff import Diff
from snowpr.mining.traits import ModuleMap
from snowpr.releases.selection import results_of
from snowpr.statistics import holm, spearman

SIZE = "lines of the fix"
Row = tuple[dict[str, float], float]


def measure(benchmark: Benchmark, commit: str, base: str, title: str) -> dict[str, float] | None:
    """Returns the signs that are known of a change before it is built."""
    history, layout = benchmark.history, benchmark.layout(commit)
    diff = Diff.of(history.edits([(commit, base)]).get(commit, []), layout)
    if not diff.source:
        return None
    edits = diff.source_and_tests
    blobs = benchmark.store.blobs(entry.oid for edit in edits for entry in edit.entries)
    content = {
        edit.path: (
            blobs[edit.old.oid] if edit.old else b"",
            blobs[edit.new.oid] if edit.new else b"",
        )
        for edit in edits
    }
    source, tests = (
        [FileEdit(edit.path, *content[edit.path], layout.language(edit.path)) for edit in side]
        for side in (diff.source, diff.tests)
    )
    cases = case_edits(tests)
    signs = signs_of(title, source, cases, layout)
    traits = ModuleMap(history.paths(commit), layout).traits(diff, cases)
    return {
        SIZE: signs.lines,
        "source files": traits.source_files,
        "modules": traits.modules,
        "new source files": sum(edit.old is None for edit in diff.source),
        "depth of the deepest file": traits.depth,
        "tests far from the fix": traits.tests_far,
        "added and changed cases": signs.cases,
        "added cases": len(cases.added),
        "changed cases": len(cases.changed),
        "words of the title": len(title.split()),
        "lines and cases together, as ranked": signs.hardness,
        "one line that the title gives away": signs.is_given_away,
    }


def rows_by_trials(benchmark: Benchmark) -> list[Row]:
    tasks = [task for task in benchmark.tasks.all() if task.origin and task.is_one_change]
    results, rows = results_of(benchmark, tasks), []
    for task in (task for task in tasks if results[task.id]):
        if signs := measure(benchmark, task.origin.commit, task.origin.base, task.title):
            rows.append((signs, fmean(result.passed for result in results[task.id])))
    return rows


def rows_by_table(benchmark: Benchmark, table: Path) -> list[Row]:
    passes, rows = defaultdict(list), []
    with table.open() as file:
        for row in csv.DictReader(file):
            if commit := re.search(r"[0-9a-f]{40}", row["task"]):
                passes[commit[0]].append(float(row["passed"]))
    for oid in benchmark.store.sizes(passes):
        try:
            merge = benchmark.history.between(f"{oid}^", oid)[0]
            subject, _, body = merge.message.partition("\n")
            title = body.strip().partition("\n")[0] if subject.startswith("Merge ") else subject
            if signs := measure(benchmark, oid, merge.parents[0], title):
                rows.append((signs, fmean(passes[oid])))
        except (GitError, KeyError):
            print(f"{oid} is left out, since git cannot read all of it.")
    return rows


def ranks(groups: list[list[float]]) -> np.ndarray:
    return np.concatenate([(rankdata(group) - 0.5) / len(group) for group in groups])


def without(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    return values - np.polyval(np.polyfit(other, values, 1), other)


def correlations(pairs: dict[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, str]:
    found = {name: result for name, pair in pairs.items() if (result := spearman(*pair))}
    adjusted = holm([result.p_value for result in found.values()])
    return {
        name: f"{result.value:+.2f} (p = {p_value:.3f})"
        for (name, result), p_value in zip(found.items(), adjusted, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--results", type=Path)
    options, groups = parser.parse_args(), []
    for folder in options.folders:
        benchmark, table = Benchmark.open(folder), options.results
        rows = rows_by_table(benchmark, table) if table else rows_by_trials(benchmark)
        print(f"{folder.name}: {len(rows)} tasks", flush=True)
        groups += [rows] if rows else []
    if sum(map(len, groups)) < 3:
        raise SystemExit("Too few tasks have results.")
    rates = ranks([[rate for _, rate in rows] for rows in groups])
    values = {name: [[s[name] for s, _ in rows] for rows in groups] for name in groups[0][0][0]}
    # A sign that never varies has nothing to show.
    signs = {name: ranks(by) for name, by in values.items() if any(len(set(v)) > 1 for v in by)}
    alone = correlations({name: (sign, rates) for name, sign in signs.items()})
    size = ranks(values[SIZE])
    others = {name: sign for name, sign in signs.items() if name != SIZE and SIZE in alone}
    beside = correlations({n: (without(s, size), without(rates, size)) for n, s in others.items()})
    print("| Sign | Tasks that have it | Alone | Beside the fix's size |\n|---|---|---|---|")
    for name, by_folder in values.items():
        having = sum(bool(value) for group in by_folder for value in group)
        print(f"| {name} | {having} | {alone.get(name, '')} | {beside.get(name, '')} |")


if __name__ == "__main__":
    main()
