"""Whose trials a report is about, and the count of everyone else's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.reports.sources import Read
from snowpr.reports.sources.own import FORMER
from snowpr.storage.names import plain_name
from snowpr.words import count, listed

MOST_AGENTS = 100


@dataclass(frozen=True)
class Chosen:
    outcomes: list[Outcome]
    notes: list[str]
    warnings: list[str]
    """For the conclusion."""


def of_agents(read: Read, asked: Sequence[str]) -> Chosen:
    """By default each agent's latest definition or, where that has no trial, its former ones."""
    samples, wanted = {x.agent: x for x in read.outcomes}, {*map(plain_name, asked)}
    # By each former definition, the name that it had.
    former = {x: x.rpartition(FORMER)[0] for x in sorted(samples) if samples[x].is_former}
    _require_known(wanted, samples.keys(), read.notes)
    chosen = wanted or {name for name in samples if former.get(name) not in samples}
    if len(chosen) > MOST_AGENTS:
        message = f"There are {len(chosen):,} agents, and the limit is {MOST_AGENTS}."
        raise InputError(message, "Check the `agent` column, or choose some with --agent.")
    left = Counter(x.agent for x in read.outcomes if x.agent not in chosen)
    replaced = {
        name: latest for name, latest in former.items() if name in left and latest in chosen
    }
    others = sorted(left.keys() - replaced.keys())
    reasons = {
        f"former definitions ({', '.join(replaced)})": sum(left[name] for name in replaced),
        f"agents that were not asked for ({listed(others)})": sum(left[name] for name in others),
    }
    notes = [
        f"Trials that are left out, as they are of {x}: {n:,}." for x, n in reasons.items() if n
    ]
    return Chosen(
        [outcome for outcome in read.outcomes if outcome.agent in chosen],
        [*notes, *_time_limits(replaced, samples)],
        [*_shrunken(replaced, read.outcomes)],
    )


def _require_known(wanted: Collection[str], known: Collection[str], notes: Sequence[str]) -> None:
    for name in sorted(name for name in wanted if known and name not in known):
        near = [f"The nearest is {other}." for other in get_close_matches(name, known, 1)]
        message = " ".join([f"There are no trials of {name!r}.", *near, *notes])
        raise InputError(message, f"There are: {', '.join(sorted(known)[:MOST_AGENTS])}.")


def _time_limits(replaced: Mapping[str, str], samples: Mapping[str, Outcome]) -> Iterator[str]:
    """Nobody thinks of `run --timeout` as an edit to the agent."""
    for name, latest in replaced.items():
        then, now = samples[name].time_limit, samples[latest].time_limit
        if then and now and then != now:
            yield (
                f"{name} had a time limit of {then:,g} seconds and {latest} has {now:,g}, so their "
                f"trials are not pooled. A run with the former limit, from --timeout or the "
                f"config, gives it the name again if nothing else has changed."
            )


def _shrunken(replaced: Mapping[str, str], outcomes: Sequence[Outcome]) -> Iterator[str]:
    """One small run can take the name from a whole benchmark's trials."""
    tasks = defaultdict(set)
    for outcome in outcomes if replaced else ():
        tasks[outcome.agent].add(outcome.task)
    for name, latest in replaced.items():
        if len(tasks[name]) > (now := len(tasks[latest])):
            yield (
                f"{latest} means its latest definition, which ran {count(now, 'task')}. "
                f"An earlier one ran {len(tasks[name]):,} and is left out: its name is {name}."
            )
