"""One spelling for each agent and task, whatever source it comes from."""

from collections.abc import Iterable, Sequence

from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.storage.names import likeness, plain_name, spelt_out


def spelt_one_way(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Differences that nobody can see are dropped. Names that still look alike are refused."""
    plain = [_plainly(outcome) for outcome in outcomes]
    # The config and the benchmark tell these apart, so their names are no slips.
    kept = {outcome.agent for outcome in plain if outcome.time_limit is not None}
    own = {outcome.task for outcome in plain if outcome.folder}
    remedy = "Spell it one way, or name each source's agent with NAME=SOURCE."
    _require_distinct("agents", (outcome.agent for outcome in plain), kept, remedy)
    _require_distinct("tasks", (outcome.task for outcome in plain), own, "Spell it one way.")
    return plain


def _plainly(outcome: Outcome) -> Outcome:
    agent, task = plain_name(outcome.agent), plain_name(outcome.task)
    is_plain = agent == outcome.agent and task == outcome.task
    return outcome if is_plain else outcome._replace(agent=agent, task=task)


def _require_distinct(what: str, names: Iterable[str], exact: set[str], remedy: str) -> None:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        first = spellings.setdefault(likeness(name), name)
        if first != name and not {first, name} <= exact:
            pair = f"{spelt_out(first, name)} and {spelt_out(name, first)}"
            raise InputError(f"The sources have the {what} {pair}, which look alike.", remedy)
