"""The kind `change`: the agent makes one merged change, and the change's own tests decide."""

from collections.abc import Sequence

from snowpr.benchmark import Benchmark
from snowpr.kinds import TaskKind
from snowpr.records.change import Change


class ChangeKind(TaskKind):
    name = "change"
    uses_writer = True
    can_be_hardened = True
    exports = ("harbor", "swebench")

    def candidates(self, benchmark: Benchmark, changes: Sequence[Change]) -> list[Change]:
        return [change for change in changes if not change.drop and benchmark.runners_for(change)]
