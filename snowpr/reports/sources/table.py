"""A table with a row for each trial."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import starmap
from pathlib import Path

from snowpr.config.agents import BASELINES
from snowpr.errors import InputError
from snowpr.records.review import MAIN
from snowpr.reports.outcome import Kinds, Outcome
from snowpr.storage.names import likeness, spelt_out
from snowpr.storage.tables import BLANKS, YES_NO, Table, read_table

_KINDS = ("area", "language", "difficulty", "scale")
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
    **{name: (name,) for name in ("revision", *_KINDS)},
}
_PASSED: dict[str, bool | None] = {
    **YES_NO,
    **dict.fromkeys(("pass", "passed", "t", "wahr", "vrai"), True),
    **dict.fromkeys(("fail", "failed", "f", "falsch", "faux"), False),
    **dict.fromkeys(("error", *BLANKS - {"-"})),
}


def read(path: Path, name: str | None, unnamed: bool, left: Counter[str]) -> list[Outcome]:
    required = ("task", "passed") if name or unnamed else ("task", "agent", "passed")
    table = read_table(path, _COLUMNS, _COLUMNS.keys() - {*required})
    outcomes, trials = (
        _outcomes(table, name),
        [one.lstrip("0") or one for one in table.names("trial")],
    )
    parts = (table.names(one) for one in ("task", "agent", "model", "variant", "revision"))
    firsts: dict[object, int] = {}
    repeats = set()
    for row, key in enumerate(zip(trials, *parts, strict=True)):
        if key[0] and (first := firsts.setdefault(key, row)) != row:
            known, again = outcomes[first], outcomes[row]
            if known.passed is not None and again.passed is not None and known != again:
                above = table.place(first).rpartition(", ")[2]
                message = f"{table.place(row)} is the same trial as {above}"
                raise InputError(
                    f"{message} with another result.", "Number them apart, or remove one."
                )
            outcomes[first] = known if again.passed is None else again
            repeats.add(row)
    left[f"Rows of {path.name} that repeat a trial, which counts once"] += len(repeats)
    left[f"Lines of {path.name} that are left out, as they stand above its header"] += table.unread
    return [one for row, one in enumerate(outcomes) if row not in repeats]


def _outcomes(table: Table, name: str | None) -> list[Outcome]:
    tasks = _spelt_one_way(table, "task")
    agents = _agents(table, name)
    passed = table.meanings("passed", _PASSED, "true, false or error")
    credits, costs, seconds = map(table.numbers, ("partial_credit", "cost_usd", "seconds"))
    for row in (n for n, one in enumerate(credits) if one and one > 1):
        raise table.fault("partial_credit", row, "Write a share from 0 to 1, or add its %.")
    read, cached, written = (
        table.numbers(f"{x}_tokens", True) for x in ("input", "cached", "output")
    )
    for row in (n for n, one in enumerate(cached) if one and one > (read[n] or one)):
        raise table.fault("cached_tokens", row, "`input_tokens` must include the cached ones.")
    tokens = [None if a is None or b is None else a + b for a, b in zip(read, written, strict=True)]
    new = [whole and whole - (part or 0) for whole, part in zip(tokens, cached, strict=True)]
    variants = [one or MAIN for one in table.names("variant")]
    names = [x if v == MAIN else f"{x} ({v})" for x, v in zip(agents, variants, strict=True)]
    told = [
        (f"revision of {v}", x) if x else None
        for x, v in zip(table.names("revision"), variants, strict=True)
    ]
    scales = [f"{one:.0f}" if one else "" for one in table.numbers("scale", True)]
    kinds = map(_kinds, *map(table.names, _KINDS[:-1]), scales)
    figures = (passed, credits, costs, tokens, new, seconds)
    rows = zip(tasks, names, *figures, kinds, variants, agents, told, strict=True)
    found = starmap(Outcome, rows)
    return [one._replace(is_baseline=True) if one.agent in BASELINES else one for one in found]


def _agents(table: Table, name: str | None) -> Sequence[str]:
    """One harness with two models is two agents."""
    if "agent" not in table.columns:
        return [name or "unnamed"] * len(table.lines)
    agents, given = _spelt_one_way(table, "agent"), table.names("model")
    named = {(a, m) for a, m in zip(agents, given, strict=True) if m}
    if len(named) > len(counts := Counter(a for a, _ in named)):
        # The row of a trial that never started often has no model.
        only = {a: m for a, m in named if counts[a] == 1}
        models = (m or only.get(a) for a, m in zip(agents, given, strict=True))
        agents = [f"{a}/{m}" if m else a for a, m in zip(agents, models, strict=True)]
    for row in (n for n, one in enumerate(agents if name else ()) if one != agents[0]):
        raise table.fault("agent", row, f"`{name}=` can only name a table of one agent.")
    return [name] * len(agents) if name else agents


@lru_cache(1000)
def _kinds(*values: str) -> Kinds:
    return {key: value for key, value in zip(_KINDS, values, strict=True) if value}


def _spelt_one_way(table: Table, column: str) -> Sequence[str]:
    """A spreadsheet takes `GPT` and `gpt` for the same, and a program does not."""
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(texts := table.filled(column)):
        if (known := spellings.setdefault(likeness(text), text)) != text:
            here, above = spelt_out(text, known), spelt_out(known, text)
            message = f"{table.place(texts.index(text))} has {here} as `{column}`."
            raise InputError(message, f"Above it is {above}. Spell it one way, or rename one.")
    return texts
