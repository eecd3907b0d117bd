"""Sorts tool calls into exploring, editing and verifying."""

import re
from collections import Counter
from collections.abc import Iterable

from snowpr.agents.result import Turn
from snowpr.records.base import Record
from snowpr.records.trajectory import ToolCall
from snowpr.storage.data import DataFiles

_SCRIPT_ARGUMENTS = ("command", "cmd", "code", "keystrokes")
_MAX_SCRIPT_LENGTH = 2000


class Phase(Record):
    name: str
    tool: re.Pattern[str]
    text: re.Pattern[str]


class Phases(Record):
    """The contents of harnesses/phases.toml."""

    phases: tuple[Phase, ...]

    @classmethod
    def load(cls, data: DataFiles) -> "Phases":
        return data.record("harnesses/phases.toml", cls)

    def count(self, turns: Iterable[Turn]) -> dict[str, int]:
        return dict(Counter(self._phase_of(call) for turn in turns for call in turn.calls))

    def _phase_of(self, call: ToolCall) -> str:
        given = (call.arguments.get(key) for key in _SCRIPT_ARGUMENTS)
        script = " ".join(
            " ".join(map(str, value)) if isinstance(value, list) else str(value)
            for value in given
            if value
        )
        by_text = (phase for phase in self.phases if phase.text.search(script[:_MAX_SCRIPT_LENGTH]))
        by_name = (phase for phase in self.phases if phase.tool.search(call.function_name[:100]))
        return next((phase.name for matches in (by_text, by_name) for phase in matches), "other")
