"""Reads a CSV or JSONL table that has a row for each trial."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap
from pathlib import Path

from snowpr.config.agents import BASELINES
from snowpr.errors import InputError
from snowpr.records.review import MAIN
from snowpr.reports.outcome import Attributes, Outcome
from snowpr.storage.names import lookalike_key, quote_unambiguously
from snowpr.storage.tables import BLANKS, YES_NO, Table, read_table

_ATTRIBUTES = ("area", "language", "difficulty", "scale")
_COLUMNS = {
    "task": ("task", "task_id", "instance_id", "task_name", "id"),
    "agent": ("agent", "agent_name", "model", "model_name_or_path"),
    "model": ("model",),
    "passed": ("passed", "verdict", "resolved", "pass"),
    "trial": ("trial", "trial_number", "attempt"),
    "cost_usd": ("cost_usd", "total_cost_usd", "cost", "total_cost", "usd"),
    "partial_credit": ("partial_credit",),
    "seconds": ("seconds",),
    **{name: (name,) for name in ("input_tokens", "cached_tokens", "output_tokens", "variant")},
    **{name: (name,) for name in ("revision", *_ATTRIBUTES)},
}
_PASSED: dict[str, bool | None] = {
    **YES_NO,
    **dict.fromkeys(("pass", "passed", "t", "wahr", "vrai"), True),
    **dict.fromkeys(("fail", "failed", "f", "falsch", "faux"), False),
    **dict.fromkeys(("error", *BLANKS - {"-"})),
}


def read(path: Path, name: str | None, agent_optional: bool, counts: Counter[str]) -> list[Outcome]:
    required = ("task", "passed") if name or agent_optional else ("task", "agent", "passed")
    table = read_table(path, _COLUMNS, _COLUMNS.keys() - {*required})
    outcomes = _outcomes(table, name)
    trials = [number.lstrip("0") or number for number in table.names("trial")]
    parts = (table.names(column) for column in ("task", "agent", "model", "variant", "revision"))
    first_rows: dict[object, int] = {}
    repeats = set()
    for row, key in enumerate(zip(trials, *parts, strict=True)):
        if key[0] and (first := first_rows.setdefault(key, row)) != row:
            earlier, repeat = outcomes[first], outcomes[row]
            if earlier.passed is not None and repeat.passed is not None and earlier != repeat:
                above = table.place(first).rpartition(", ")[2]
                message = f"{table.place(row)} is the same trial as {above}"
                raise InputError(
                    f"{message} with another result.", "Number them apart, or remove one."
                )
            outcomes[first] = earlier if repeat.passed is None else repeat
            repeats.add(row)
    counts[f"Rows of {path.name} that repeat a trial, which counts once"] += len(repeats)
    counts[f"Lines of {path.name} that are left out, as they stand above its header"] += (
        table.unread
    )
    return [outcome for row, outcome in enumerate(outcomes) if row not in repeats]


def _outcomes(table: Table, name: str | None) -> list[Outcome]:
    tasks = _consistent_names(table, "task")
    agents = _agents(table, name)
    passed = table.meanings("passed", _PASSED, "true, false or error")
    credits, costs, seconds = map(table.numbers, ("partial_credit", "cost_usd", "seconds"))
    for row in (row for row, credit in enumerate(credits) if credit and credit > 1):
        raise table.fault("partial_credit", row, "Write a share from 0 to 1, or add its %.")
    inputs, cached, outputs = (
        table.numbers(f"{part}_tokens", True) for part in ("input", "cached", "output")
    )
    for row in (
        row for row, count in enumerate(cached) if count and count > (inputs[row] or count)
    ):
        raise table.fault("cached_tokens", row, "`input_tokens` must include the cached ones.")
    tokens = [
        None if a is None or b is None else a + b for a, b in zip(inputs, outputs, strict=True)
    ]
    new = [total and total - (part or 0) for total, part in zip(tokens, cached, strict=True)]
    variants = [variant or MAIN for variant in table.names("variant")]
    names = [
        agent if variant == MAIN else f"{agent} ({variant})"
        for agent, variant in zip(agents, variants, strict=True)
    ]
    prompt_digests = [
        (f"revision of {variant}", revision) if revision else None
        for revision, variant in zip(table.names("revision"), variants, strict=True)
    ]
    scales = [f"{scale:.0f}" if scale else "" for scale in table.numbers("scale", True)]
    attributes = map(_attributes, *map(table.names, _ATTRIBUTES[:-1]), scales)
    figures = (passed, credits, costs, tokens, new, seconds)
    rows = zip(tasks, names, *figures, attributes, variants, agents, prompt_digests, strict=True)
    return [
        outcome._replace(is_baseline=True) if outcome.agent in BASELINES else outcome
        for outcome in starmap(Outcome, rows)
    ]


def _agents(table: Table, name: str | None) -> Sequence[str]:
    """Returns each row's agent. One harness with two models is two agents."""
    if "agent" not in table.columns:
        return [name or "unnamed"] * len(table.lines)
    agents, given = _consistent_names(table, "agent"), table.names("model")
    pairs = {(agent, model) for agent, model in zip(agents, given, strict=True) if model}
    if len(pairs) > len(counts := Counter(agent for agent, _ in pairs)):
        # The row of a trial that never started often has no model.
        sole_model = {agent: model for agent, model in pairs if counts[agent] == 1}
        models = (
            model or sole_model.get(agent) for agent, model in zip(agents, given, strict=True)
        )
        agents = [
            f"{agent}/{model}" if model else agent
            for agent, model in zip(agents, models, strict=True)
        ]
    for row in (row for row, agent in enumerate(agents if name else ()) if agent != agents[0]):
        raise table.fault("agent", row, f"`{name}=` can only name a table of one agent.")
    return [name] * len(agents) if name else agents


@lru_cache(1000)
def _attributes(*values: str) -> Attributes:
    return {key: value for key, value in zip(_ATTRIBUTES, values, strict=True) if value}


def _consistent_names(table: Table, column: str) -> Sequence[str]:
    """Returns a column's names, and refuses two that look alike.

    A spreadsheet takes `GPT` and `gpt` for the same, and a program does not.
    """
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(texts := table.filled(column)):
        if (known := spellings.setdefault(lookalike_key(text), text)) != text:
            here, above = quote_unambiguously(text, known), quote_unambiguously(known, text)
            message = f"{table.place(texts.index(text))} has {here} as `{column}`."
            raise InputError(message, f"Above it is {above}. Spell it one way, or rename one.")
    return texts
