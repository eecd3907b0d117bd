"""Applies a reviewer's edits. All of them go through here, so each is logged and can be undone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task
from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
from snowpr.errors import Conflict, InputError
from snowpr.grading.private_cases import has_other_cases
from snowpr.records.base import Decider, now
from snowpr.records.review import MAIN, Action, LogEntry, UndoState
from snowpr.records.task import Task

_MIN_REVISION_PREFIX = 6


@dataclass(frozen=True)
class Editor:
    """One reviewer's means of editing one task."""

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
        """Stores `change(task)` and logs it, or logs a conflict and raises `Conflict`.

        `text` is a description that the reviewer handed in, which the log keeps either way.
        """

        def apply(stored: Task) -> Task:
            if not self._is_up_to_date(stored):
                return self._with_log_entry(stored, "conflict", f"{action} {detail}".strip(), text)
            task = self._rechecked(stored, change(stored))
            before = {name: getattr(stored, name) for name in UndoState.model_fields}
            changed = {name: old for name, old in before.items() if getattr(task, name) != old}
            earlier = UndoState(**changed)
            return self._with_log_entry(
                task, action, detail, text, None if action == "undo" else earlier
            )

        task = self.benchmark.tasks.update(self.task_id, apply)
        if task.log[-1].action == "conflict":
            entries = [entry for entry in task.log if entry.action != "conflict"]
            last = ""
            if entries:
                last = f" Its last edit is `{entries[-1].action}`, by {entries[-1].reviewer}."
            kept = " Your text is kept in its log." if text else ""
            raise Conflict(
                f"{task.id} has changed since you read it, by a build or a reviewer, "
                f"so this was not done.{last}{kept}",
                "Read it again, then decide.",
            )
        return task

    def undo(self) -> Task:
        def change(task: Task) -> Task:
            if (position := last_undoable(task)) is None:
                raise InputError(f"{task.id} has nothing to undo.")
            entry = task.log[position]
            if entry.reviewer != self.reviewer:
                raise InputError(
                    f"The last edit to {task.id} is by {entry.reviewer}, "
                    "so it is not yours to undo.",
                    "Make the edit that you want.",
                )
            assert entry.earlier
            log = (*task.log[:position], entry.replace(earlier=None), *task.log[position + 1 :])
            return task.replace(
                **{key: value for key, value in entry.earlier if value is not None}, log=log
            )

        task = self.benchmark.tasks.get(self.task_id)
        position = last_undoable(task) if task else None
        last = task.log[position] if task and position is not None else None
        editor = replace(self, variant=last.variant) if last else self
        return editor.edit("undo", last.action if last else "", change)

    def _is_up_to_date(self, task: Task) -> bool:
        """Returns whether the reviewer saw the task as it is now."""
        if self.seen is None or self.seen == task.stamp:
            return True
        variant = self._as_variant(task)
        # A rejection does not change the revision, so another reviewer's must be looked for.
        decision = variant.decision
        if variant.state == "rejected" and decision and decision.reviewer != self.reviewer:
            return False
        return len(self.seen) >= _MIN_REVISION_PREFIX and variant.revision.startswith(self.seen)

    def _as_variant(self, task: Task) -> Task:
        return task.with_variant(self.variant) if self.variant in task.variants else task

    def _rechecked(self, stored: Task, task: Task) -> Task:
        """Runs the text checks on a changed description. Changed cases need all checks again."""
        if has_other_cases(task, stored):
            return task.replace(checked=None)
        if (task.description, task.variants) == (stored.description, stored.variants):
            return task
        settings = CheckSettings.load(self.benchmark.data)
        return with_description(
            task.replace(description=stored.description), task.description, settings
        )

    def _with_log_entry(
        self, task: Task, action: Action, detail: str, text: str, earlier: UndoState | None = None
    ) -> Task:
        entry = LogEntry(
            action=action,
            detail=detail,
            reviewer=self.reviewer,
            by=self.by,
            at=now(),
            variant=self.variant,
            revision=self._as_variant(task).revision,
            text=text,
            earlier=earlier,
        )
        return task.replace(log=(*task.log, entry))


def last_undoable(task: Task) -> int | None:
    """Returns the position in the log of the last edit that has not been undone."""
    return max((index for index, entry in enumerate(task.log) if entry.earlier), default=None)


def editor_for(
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


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise InputError("The reason is empty.", "Say why, for the next reviewer.")
    return reason.strip()
