"""What a run has to show: each trial in brief, and the sums for each agent."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from snowpr.benchmark.trials import StoredTrial
from snowpr.pipeline.run.plan import RunPlan
from snowpr.pipeline.run.schedule import AgentQueue, Spending
from snowpr.records.trial import Verdict
from snowpr.records.work import AgentWork, Ending

_WHY_BLOCKED = {
    "down": "it failed to start time after time. Mend that, and the same command resumes",
    "unknown-cost": "none of its trials has a known cost, so no budget can hold it",
    "budget": "they would exceed the budget. The same command with a larger one resumes",
}


@dataclass(frozen=True, slots=True)
class TrialResult:
    """One trial in brief, as `run --json` and `sql` give it."""

    task: str
    agent: str
    trial: int
    verdict: Verdict
    reason: str
    partial_credit: float | None
    ending: Ending
    seconds: float
    steps: int | None
    tool_calls: int | None
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    new_tokens: int | None
    cost_usd: float | None
    cost_basis: str
    wasted_usd: float
    flags: tuple[str, ...]
    refused: tuple[str, ...]
    sandboxed: bool
    folder: str
    own_verdict: Verdict | None
    """The verdict without the hardened cases. None if the task has none that count."""

    @classmethod
    def of(cls, stored: StoredTrial) -> "TrialResult":
        work, grade, tokens = stored.work, stored.grade, stored.work.tokens
        assert grade
        return cls(
            task=stored.trial.task,
            agent=work.agent,
            trial=work.number,
            verdict=grade.verdict,
            reason=grade.reason,
            partial_credit=grade.partial_credit,
            ending=work.ending,
            seconds=work.seconds,
            steps=work.steps,
            tool_calls=None if work.tool_calls is None else sum(work.tool_calls.values()),
            input_tokens=tokens.input if tokens else None,
            cached_tokens=tokens.cached if tokens else None,
            output_tokens=tokens.output if tokens else None,
            new_tokens=tokens.new if tokens else None,
            cost_usd=work.cost.usd,
            cost_basis=work.cost.basis,
            wasted_usd=work.wasted_usd,
            flags=(*grade.flags, *work.flags) if work.harness != "reference" else (),
            refused=work.refused,
            sandboxed=stored.trial.sandboxed,
            folder=str(stored.folder.root),
            own_verdict=grade.own_verdict if grade.verdict != "error" else None,
        )


class RunSummary:
    """Collects a run's results, for its table and its notes."""

    def __init__(self, plan: RunPlan, queues: Mapping[str, AgentQueue]) -> None:
        self._queues = queues
        self._wanted = Counter(entry.resolved.name for entry in plan.entries)
        self._verdicts: Counter[tuple[str, str]] = Counter()
        self._results: dict[int, TrialResult] = {}
        self._uncosted: dict[str, str] = {}

    def put(self, position: int, stored: StoredTrial) -> TrialResult:
        if old := self._results.get(position):
            self._verdicts[old.agent, old.verdict] -= 1
        if why := _why_unknown(stored.work):
            self._uncosted[stored.work.agent] = why
        result = self._results[position] = TrialResult.of(stored)
        self._verdicts[result.agent, result.verdict] += 1
        return result

    @property
    def results(self) -> list[TrialResult]:
        return [self._results[key] for key in sorted(self._results)]

    def table(self, is_live: bool) -> list[list[object]]:
        rows: list[list[object]] = [
            ["agent", "trials", "pass", "fail", "error", "running", "spent"]
        ]
        for name, queue in self._queues.items():
            counts = [self._verdicts[name, verdict] for verdict in ("pass", "fail", "error")]
            done = f"{sum(counts)}/{self._wanted[name]}"
            rows.append([name, done, *counts, queue.running, _dollars(queue.spending)])
        return rows if is_live else [row[:5] + row[6:] for row in rows]

    def notes(self, blocked: Mapping[str, str]) -> Iterator[str]:
        for name, why in blocked.items():
            left = len(self._queues[name].waiting)
            yield f"Trials of {name} left waiting: {left}, as {_WHY_BLOCKED[why]}."
        yield from (f"A cost of {name} is unknown. {why}" for name, why in self._uncosted.items())
        for name in self._queues:
            results = [result for result in self._results.values() if result.agent == name]
            if errors := [result for result in results if result.verdict == "error"]:
                first = f"{errors[0].reason} See {errors[0].folder}."
                yield f"Errors of {name}, which are not scored: {len(errors)}. {first}"
            if flagged := [result for result in results if result.flags]:
                first = f"{flagged[0].flags[0]} See {flagged[0].folder}."
                yield f"Flagged trials of {name}: {len(flagged)}. {first}"
            if hosts := [*dict.fromkeys(host for result in results for host in result.refused)]:
                yield f"{name} asked for hosts that it is not allowed: {', '.join(hosts[:5])}."


def _why_unknown(work: AgentWork) -> str:
    if work.cost.usd is not None or work.fault:
        return ""
    if work.tokens_by_model:
        models = ", ".join(model or work.model or "its `model`" for model in work.tokens_by_model)
        return f"Give [prices] for {models}, and the same command applies them."
    how = "" if work.ending == "finished" else f" when it ended with `{work.ending}`"
    return work.warning or f"It reported no cost and no tokens{how}."


def _dollars(spending: Spending) -> str:
    unknown = spending.unknown + spending.lost
    if not (spending.priced or spending.known):
        return "unknown" if unknown else "-"
    amount = f"${spending.known:,.{4 if 0 < spending.known < 0.1 else 2}f}"
    return f"{amount} and {unknown} unknown" if unknown else amount
