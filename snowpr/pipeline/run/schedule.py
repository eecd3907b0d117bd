"""Which trial starts next: in order, within the budget, and not while its agent is down."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from snowpr.pipeline.run.plan import Entry
from snowpr.records.work import Work

_LONGEST_PAUSE = 600
_MOST_FAILURES = 16
_MOST_BLIND = 3


@dataclass
class Spending:
    """What one agent's attempts have cost. An unknown cost is taken to be the dearest known one."""

    known: float = 0
    priced: int = 0
    dearest: float = 0
    unknown: int = 0
    lost: int = 0
    """Attempts that were cut off with the command or the worker."""

    def add(self, work: Work | None) -> None:
        if work is None:
            self.lost += 1
            return
        self.known += work.probe_usd
        if work.cost.usd is not None:
            self.known, self.dearest = self.known + work.cost.usd, max(self.dearest, work.cost.usd)
            self.priced += not work.fault
        elif work.submission or work.steps:
            self.unknown += 1

    @property
    def spent(self) -> float:
        return self.known + (self.unknown + self.lost) * self.dearest

    @property
    def usual(self) -> float:
        return self.known / self.priced if self.priced else 0


@dataclass
class Lane:
    """One agent's trials."""

    purse: Spending = field(default_factory=Spending)
    waiting: deque[Entry] = field(default_factory=deque)
    running: int = 0
    blind: int = 0
    """This command's trials of unknown cost."""
    failures: int = 0
    """In a row. Attempts that were under way together count as one."""
    failed_at: float = -math.inf
    paused_until: float = -math.inf


class Schedule:
    def __init__(self, agents: Iterable[str], budget: float | None, retries: int) -> None:
        self.lanes = {name: Lane() for name in agents}
        self._budget, self._retries = budget, retries
        self._gradings: deque[Entry] = deque()
        self._errors: Counter[int] = Counter()

    def add(self, entry: Entry, needs_agent: bool) -> None:
        (self.lanes[entry.resolved.name].waiting if needs_agent else self._gradings).append(entry)

    def take(self) -> Entry | None:
        if self._gradings:
            entry = self._gradings.popleft()
        elif ready := [one for one in self.lanes.values() if self._is_ready(one)]:
            entry = min(ready, key=lambda one: self._rank(one.waiting[0])).waiting.popleft()
        else:
            return None
        self.lanes[entry.resolved.name].running += 1
        return entry

    def note(self, work: Work, started: float) -> float:
        """Takes an attempt's cost, and gives the seconds for which its agent now rests."""
        lane, moment = self.lanes[work.agent], time.monotonic()
        lane.purse.add(work)
        if not work.fault:
            lane.blind += work.cost.usd is None
            lane.failures, lane.paused_until = 0, -math.inf
        elif work.fault.kind != "environment" and started > lane.failed_at:
            lane.failures, lane.failed_at = lane.failures + 1, moment
            # A quota comes back by itself, and a missing program does not.
            if work.fault.kind == "outage":
                lane.paused_until = moment + min(2 ** (lane.failures - 1), _LONGEST_PAUSE)
        return max(lane.paused_until - moment, 0)

    def finish(self, entry: Entry, is_error: bool, needs_agent: bool) -> bool:
        """Whether the trial will be tried again."""
        self.lanes[entry.resolved.name].running -= 1
        if is_again := is_error and self._errors[entry.position] < self._retries:
            self._errors[entry.position] += 1
            self.add(entry, needs_agent)
        return is_again

    @property
    def is_waiting(self) -> bool:
        """Whether a trial can start if only time passes."""
        return any(one.waiting and not self._hold(one) for one in self.lanes.values())

    @property
    def holds(self) -> Mapping[str, str]:
        """By agent, why its waiting trials cannot start."""
        return {name: self._hold(one) for name, one in self.lanes.items() if one.waiting}

    @property
    def spent(self) -> float:
        return sum(one.purse.spent for one in self.lanes.values())

    def _rank(self, entry: Entry) -> tuple[int, int]:
        return self._errors[entry.position], entry.position

    def _is_ready(self, lane: Lane) -> bool:
        # One at a time finds out what it costs, or whether it works again.
        is_probing = lane.failures or (self._budget is not None and not lane.purse.priced)
        is_held = (is_probing and lane.running) or time.monotonic() < lane.paused_until
        return bool(lane.waiting) and not is_held and not self._hold(lane)

    def _hold(self, lane: Lane) -> str:
        purse = lane.purse
        if lane.failures >= _MOST_FAILURES:
            return "down"
        if self._budget is None or (purse.priced and not purse.dearest):
            return ""
        if lane.blind >= _MOST_BLIND and not purse.priced:
            return "unknown-cost"
        promised = self.spent + sum(one.running * one.purse.usual for one in self.lanes.values())
        is_over = promised >= self._budget or round(promised + purse.usual, 9) > self._budget
        return "budget" if is_over else ""
