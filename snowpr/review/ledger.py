"""Every edit by a reviewer goes through here, so that it is logged and can be undone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task
from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
from snowpr.errors import Conflict, InputError
from snowpr.records.base import Decider, now
from snowpr.records.review import MAIN, Act, Action, Earlier
from snowpr.records.task import Task

_SHORTEST_REVISION = 6


@dataclass(frozen=True)
class Editor:
    """Who edits what."""

    benchmark: Benchmark
    task_id: str
    reviewer: str
    by: Decider
    variant: str = MAIN
    seen: str | None = None
    """The stamp, or the start of the revision, that the edit was made against."""

    def edit(
        self, action: Action, detail: str, change: Callable[[Task], Task], text: str = ""
    ) -> Task:
        def apply(stored: Task) -> Task:
            if not self._has_seen(stored):
                return self._logged(stored, "conflict", f"{action} {detail}".strip(), text)
            task = self._rechecked(stored, change(stored))
            names = (
                name
                for name in Earlier.model_fields
                if getattr(task, name) != getattr(stored, name)
            )
            earlier = Earlier(**{name: getattr(stored, name) for name in names})
            return self._logged(task, action, detail, text, None if action == "undo" else earlier)

        task = self.benchmark.tasks.update(self.task_id, apply)
        if task.log[-1].action == "conflict":
            acts = [one for one in task.log if one.action != "conflict"]
            last = f" Its last edit is `{acts[-1].action}`, by {acts[-1].reviewer}." if acts else ""
            kept = " Your text is kept in its log." if text else ""
            raise Conflict(
                f"{task.id} has changed since you read it, by a build or a reviewer, "
                f"so this was not done.{last}{kept}",
                "Read it again, then decide.",
            )
        return task

    def undo(self) -> Task:
        def change(task: Task) -> Task:
            if (position := undoable(task)) is None:
                raise InputError(f"{task.id} has nothing to undo.")
            act = task.log[position]
            if act.reviewer != self.reviewer:
                raise InputError(
                    f"The last edit to {task.id} is by {act.reviewer}, so it is not yours to undo.",
                    "Make the edit that you want.",
                )
            assert act.earlier
            log = (*task.log[:position], act.replace(earlier=None), *task.log[position + 1 :])
            return task.replace(
                **{key: was for key, was in act.earlier if was is not None}, log=log
            )

        task = self.benchmark.tasks.get(self.task_id)
        position = undoable(task) if task else None
        last = task.log[position] if task and position is not None else None
        hand = replace(self, variant=last.variant) if last else self
        return hand.edit("undo", last.action if last else "", change)

    def _has_seen(self, task: Task) -> bool:
        if self.seen is None or self.seen == task.stamp:
            return True
        told = self._told(task)
        # A rejection leaves the revision as it was.
        if told.state == "rejected" and told.decision and told.decision.reviewer != self.reviewer:
            return False
        return len(self.seen) >= _SHORTEST_REVISION and told.revision.startswith(self.seen)

    def _told(self, task: Task) -> Task:
        return task.told_as(self.variant) if self.variant in task.variants else task

    def _rechecked(self, stored: Task, task: Task) -> Task:
        if task.withheld != stored.withheld:
            return task.replace(checked=None)
        if (task.description, task.variants) == (stored.description, stored.variants):
            return task
        settings = CheckSettings.load(self.benchmark.data)
        return with_description(
            task.replace(description=stored.description), task.description, settings
        )

    def _logged(
        self, task: Task, action: Action, detail: str, text: str, earlier: Earlier | None = None
    ) -> Task:
        act = Act(
            action=action,
            detail=detail,
            reviewer=self.reviewer,
            by=self.by,
            at=now(),
            variant=self.variant,
            revision=self._told(task).revision,
            text=text,
            earlier=earlier,
        )
        return task.replace(log=(*task.log, act))


def undoable(task: Task) -> int | None:
    """The position in the log of the last edit that still stands."""
    return max((n for n, one in enumerate(task.log) if one.earlier), default=None)


def hand_of(
    benchmark: Benchmark,
    task_id: str,
    reviewer: str | None,
    by: Decider,
    seen: str | None,
    variant: str = MAIN,
) -> Editor:
    return Editor(
        benchmark, find_task(benchmark, task_id).id, reviewer or benchmark.user, by, variant, seen
    )


def given_reason(reason: str) -> str:
    if not reason.strip():
        raise InputError("The reason is empty.", "Say why, for the next reviewer.")
    return reason.strip()
