"""Chooses the agents that a report is about, and counts the trials of the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.reports.sources import LoadedTrials
from snowpr.reports.sources.snowpr_trials import DEFINITION_SEPARATOR
from snowpr.storage.names import plain_name
from snowpr.words import count, listed

MAX_AGENTS = 100


@dataclass(frozen=True)
class FilteredTrials:
    outcomes: list[Outcome]
    notes: list[str]
    warnings: list[str]
    """Notes that matter enough to stand in the report's conclusion."""


def filter_by_agent(trials: LoadedTrials, names: Sequence[str]) -> FilteredTrials:
    """Returns the trials of the named agents.

    By default it takes each agent's latest definition or, if that has no trial, its former ones.
    """
    samples = {outcome.agent: outcome for outcome in trials.outcomes}
    requested = set(map(plain_name, names))
    original_names = {
        name: name.rpartition(DEFINITION_SEPARATOR)[0]
        for name in sorted(samples)
        if samples[name].is_former
    }
    _require_known(requested, samples.keys(), trials.notes)
    chosen = requested or {name for name in samples if original_names.get(name) not in samples}
    if len(chosen) > MAX_AGENTS:
        message = f"There are {len(chosen):,} agents, and the limit is {MAX_AGENTS}."
        raise InputError(message, "Check the `agent` column, or choose some with --agent.")
    left_out = Counter(outcome.agent for outcome in trials.outcomes if outcome.agent not in chosen)
    replaced = {
        former: latest
        for former, latest in original_names.items()
        if former in left_out and latest in chosen
    }
    unrequested = sorted(left_out.keys() - replaced.keys())
    groups = {
        f"former definitions ({', '.join(replaced)})": list(replaced),
        f"agents that were not asked for ({listed(unrequested)})": unrequested,
    }
    notes = [
        f"Trials that are left out, as they are of {group}: {total:,}."
        for group, agents in groups.items()
        if (total := sum(left_out[name] for name in agents))
    ]
    return FilteredTrials(
        [outcome for outcome in trials.outcomes if outcome.agent in chosen],
        [*notes, *_time_limit_notes(replaced, samples)],
        list(_fewer_tasks_warnings(replaced, trials.outcomes)),
    )


def _require_known(names: Collection[str], known: Collection[str], notes: Sequence[str]) -> None:
    for name in sorted(name for name in names if known and name not in known):
        hint = [f"The nearest is {match}." for match in get_close_matches(name, known, 1)]
        message = " ".join([f"There are no trials of {name!r}.", *hint, *notes])
        raise InputError(message, f"There are: {', '.join(sorted(known)[:MAX_AGENTS])}.")


def _time_limit_notes(replaced: Mapping[str, str], samples: Mapping[str, Outcome]) -> Iterator[str]:
    """Says where the time limit changed, since nobody thinks of that as an edit to the agent."""
    for former, latest in replaced.items():
        before, now = samples[former].time_limit, samples[latest].time_limit
        if before and now and before != now:
            yield (
                f"{former} had a time limit of {before:,g} seconds and {latest} has {now:,g}, so "
                "their trials are not pooled. A run with the former limit, from --timeout or the "
                "config, gives it the name again if nothing else has changed."
            )


def _fewer_tasks_warnings(
    replaced: Mapping[str, str], outcomes: Sequence[Outcome]
) -> Iterator[str]:
    """Warns where a small run of a new definition has taken the name from a larger one."""
    tasks = defaultdict(set)
    for outcome in outcomes if replaced else ():
        tasks[outcome.agent].add(outcome.task)
    for former, latest in replaced.items():
        if len(tasks[former]) > (now := len(tasks[latest])):
            yield (
                f"{latest} means its latest definition, which ran {count(now, 'task')}. "
                f"An earlier one ran {len(tasks[former]):,} and is left out: its name is {former}."
            )
