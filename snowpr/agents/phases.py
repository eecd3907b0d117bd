"""Sorting tool calls into exploring, editing and verifying."""

import re
from collections import Counter
from collections.abc import Iterable

from snowpr.agents.result import Turn
from snowpr.records.base import Record
from snowpr.records.trajectory import ToolCall
from snowpr.storage.data import Data

_SCRIPTS = ("command", "cmd", "code", "keystrokes")
_LONGEST_READ = 2000


class Phase(Record):
    name: str
    tool: re.Pattern[str]
    text: re.Pattern[str]


class Phases(Record):
    phases: tuple[Phase, ...]

    @classmethod
    def load(cls, data: Data) -> "Phases":
        return data.record("harnesses/phases.toml", cls)

    def count(self, turns: Iterable[Turn]) -> dict[str, int]:
        return dict(Counter(self._of(call) for turn in turns for call in turn.calls))

    def _of(self, call: ToolCall) -> str:
        given = (call.arguments.get(key) for key in _SCRIPTS)
        script = " ".join(
            " ".join(map(str, x)) if isinstance(x, list) else str(x) for x in given if x
        )
        by_text = (one for one in self.phases if one.text.search(script[:_LONGEST_READ]))
        by_name = (one for one in self.phases if one.tool.search(call.function_name[:100]))
        return next((one.name for found in (by_text, by_name) for one in found), "other")
