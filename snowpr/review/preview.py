"""What the text checks would say of a description that is not saved yet."""

import re
from dataclasses import dataclass

from snowpr.benchmark import Benchmark
from snowpr.checks import TEXT_CHECKS, names_symbols, states_wording, with_description
from snowpr.checks.context import TextCheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.records.review import CheckResult, Description
from snowpr.records.task import Task


@dataclass(frozen=True)
class Preview:
    results: dict[str, CheckResult]
    additions: dict[str, str]
    """For each name or wording that the tests need and it lacks, the description with it added."""


def preview(benchmark: Benchmark, task: Task, description: str) -> Preview:
    """Runs the text checks on a description, without saving it."""
    settings = CheckSettings.load(benchmark.data)
    checks = with_description(
        task.replace(variants={}), Description(text=description), settings
    ).checks
    if checks is None:
        return Preview({}, {})
    text = TextCheckContext(description, checks.demands, settings)
    additions = {}
    for name in names_symbols.unnamed(text):
        entry = name.entry if name.word in name.entry else f"`{name.word}` {name.entry}".strip()
        additions[name.word] = _with_entry(description, "Interface", entry)
    for wording in states_wording.unstated(text):
        hint = ", in which {…} is a value that you fill in" if "{…}" in wording else ""
        additions[wording.strip("` ")] = _with_entry(description, "Wording", wording + hint)
    return Preview({name: checks.results[name] for name in TEXT_CHECKS}, additions)


def _with_entry(description: str, heading: str, entry: str) -> str:
    """Adds a list item under one of the template's own headings.

    Text there does not count as prose, so it cannot make a thin description pass for a full one.
    """
    text = f"{description.strip()}\n"
    if section := re.search(rf"(?m)^## {heading}\n(?:(?!## ).*\n)*", text):
        return f"{text[: section.end()].rstrip()}\n- {entry}\n\n{text[section.end() :]}"
    return f"{text}\n## {heading}\n\n- {entry}\n"
