"""Decides which trial starts next: in order, within the budget, and if its agent is up."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from snowpr.pipeline.run.plan import PlannedTrial
from snowpr.records.work import AgentWork

_LONGEST_PAUSE = 600
_MOST_FAILURES = 16
_MOST_UNPRICED = 3


@dataclass
class Spending:
    """What one agent's attempts have cost. An unknown cost is taken to be the highest known one."""

    known: float = 0
    priced: int = 0
    """How many attempts ended without a fault and with a known cost."""
    highest: float = 0
    unknown: int = 0
    lost: int = 0
    """Attempts that were cut off with the command or the worker."""

    def add(self, work: AgentWork | None) -> None:
        if work is None:
            self.lost += 1
            return
        self.known += work.probe_usd
        if work.cost.usd is not None:
            self.known, self.highest = self.known + work.cost.usd, max(self.highest, work.cost.usd)
            self.priced += not work.fault
        elif work.submission or work.steps:
            self.unknown += 1

    @property
    def spent(self) -> float:
        return self.known + (self.unknown + self.lost) * self.highest

    @property
    def mean(self) -> float:
        return self.known / self.priced if self.priced else 0


@dataclass
class AgentQueue:
    """One agent's waiting and running trials, with its costs and failures."""

    spending: Spending = field(default_factory=Spending)
    waiting: deque[PlannedTrial] = field(default_factory=deque)
    running: int = 0
    unpriced: int = 0
    """How many of this command's trials have an unknown cost."""
    failures: int = 0
    """How many attempts have failed in a row. Those that were under way together count as one."""
    failed_at: float = -math.inf
    paused_until: float = -math.inf


class Schedule:
    def __init__(self, agents: Iterable[str], budget: float | None, retries: int) -> None:
        self.queues = {name: AgentQueue() for name in agents}
        self._budget, self._retries = budget, retries
        self._gradings: deque[PlannedTrial] = deque()
        self._errors: Counter[int] = Counter()

    def add(self, entry: PlannedTrial, needs_agent: bool) -> None:
        (self.queues[entry.resolved.name].waiting if needs_agent else self._gradings).append(entry)

    def take(self) -> PlannedTrial | None:
        if self._gradings:
            entry = self._gradings.popleft()
        elif ready := [queue for queue in self.queues.values() if self._is_ready(queue)]:
            entry = min(ready, key=lambda queue: self._rank(queue.waiting[0])).waiting.popleft()
        else:
            return None
        self.queues[entry.resolved.name].running += 1
        return entry

    def record_attempt(self, work: AgentWork, started: float) -> float:
        """Counts an attempt's cost, and returns the seconds for which its agent now rests."""
        queue, now = self.queues[work.agent], time.monotonic()
        queue.spending.add(work)
        if not work.fault:
            queue.unpriced += work.cost.usd is None
            queue.failures, queue.paused_until = 0, -math.inf
        elif work.fault.kind != "environment" and started > queue.failed_at:
            queue.failures, queue.failed_at = queue.failures + 1, now
            # A quota comes back by itself, and a missing program does not.
            if work.fault.kind == "outage":
                queue.paused_until = now + min(2 ** (queue.failures - 1), _LONGEST_PAUSE)
        return max(queue.paused_until - now, 0)

    def finish(self, entry: PlannedTrial, is_error: bool, needs_agent: bool) -> bool:
        """Ends a trial, and returns whether it will be tried again."""
        self.queues[entry.resolved.name].running -= 1
        if is_again := is_error and self._errors[entry.position] < self._retries:
            self._errors[entry.position] += 1
            self.add(entry, needs_agent)
        return is_again

    @property
    def is_waiting(self) -> bool:
        """Whether a trial can start if only time passes."""
        return any(queue.waiting and not self._why_blocked(queue) for queue in self.queues.values())

    @property
    def blocked(self) -> Mapping[str, str]:
        """By agent, why its waiting trials cannot start."""
        return {
            name: self._why_blocked(queue) for name, queue in self.queues.items() if queue.waiting
        }

    @property
    def spent(self) -> float:
        return sum(queue.spending.spent for queue in self.queues.values())

    def _rank(self, entry: PlannedTrial) -> tuple[int, int]:
        return self._errors[entry.position], entry.position

    def _is_ready(self, queue: AgentQueue) -> bool:
        # One trial at a time finds out what the agent costs, or whether it works again.
        is_probing = queue.failures or (self._budget is not None and not queue.spending.priced)
        is_paused = (is_probing and queue.running) or time.monotonic() < queue.paused_until
        return bool(queue.waiting) and not is_paused and not self._why_blocked(queue)

    def _why_blocked(self, queue: AgentQueue) -> str:
        spending = queue.spending
        if queue.failures >= _MOST_FAILURES:
            return "down"
        if self._budget is None or (spending.priced and not spending.highest):
            return ""
        if queue.unpriced >= _MOST_UNPRICED and not spending.priced:
            return "unknown-cost"
        under_way = sum(queue.running * queue.spending.mean for queue in self.queues.values())
        promised = self.spent + under_way
        is_over = promised >= self._budget or round(promised + spending.mean, 9) > self._budget
        return "budget" if is_over else ""
