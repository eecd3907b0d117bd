"""What the text checks would say of a description that is not saved yet."""

from dataclasses import dataclass

from snowpr.benchmark import Benchmark
from snowpr.checks import TEXT_CHECKS, names_symbols, states_wording, with_description
from snowpr.checks.settings import CheckSettings
from snowpr.checks.subject import Text
from snowpr.records.review import CheckResult, Description
from snowpr.records.task import Task

_KINDS = {"module": "module", "symbol": "name", "parameter": "parameter", "target": "build target"}


@dataclass(frozen=True)
class Preview:
    results: dict[str, CheckResult]
    additions: dict[str, str]
    """For each missing name or wording, a sentence that gives it."""


def preview(benchmark: Benchmark, task: Task, description: str) -> Preview:
    settings = CheckSettings.load(benchmark.data)
    checks = with_description(
        task.replace(variants={}), Description(text=description), settings
    ).checks
    if checks is None:
        return Preview({}, {})
    text = Text(description, checks.demands, settings)
    additions = {
        one.word: f"Use the {_KINDS[one.kind]} `{one.word}`." for one in names_symbols.unnamed(text)
    }
    additions |= {one: f"Use the wording {one}." for one in states_wording.unstated(text)}
    return Preview({name: checks.results[name] for name in TEXT_CHECKS}, additions)
