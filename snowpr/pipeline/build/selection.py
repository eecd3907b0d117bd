"""Chooses the candidates and tasks that each command works on, and puts them in order."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import (
    find,
    find_change,
    find_task,
    require_candidate,
    require_sound,
    require_unrejected,
)
from snowpr.errors import InputError
from snowpr.kinds import DEFAULT_KINDS, KINDS, TaskKind, kind_of
from snowpr.logs import LOGGER
from snowpr.mining import MiningResult
from snowpr.mining.window import Window
from snowpr.pipeline.build.driver import StageDriver
from snowpr.pipeline.build.hardening_stages import HardenerStage, HardenStage
from snowpr.pipeline.build.proof_stages import ExplainStage, SolveStage
from snowpr.pipeline.build.ranking import best_first
from snowpr.pipeline.build.screening_stages import InspectorStage
from snowpr.pipeline.build.solvers import StageAgents
from snowpr.pipeline.build.stage import AnyStage, Candidate, installed_stages
from snowpr.pipeline.build.task_stages import (
    AdversaryStage,
    AuditStage,
    CheckStage,
    DraftStage,
    ProbeStage,
    WriterStage,
)
from snowpr.records.change import Change
from snowpr.records.task import Task

DRAFT_STAGES: Sequence[AnyStage] = (DraftStage(), WriterStage())
AUDIT_STAGES: Sequence[AnyStage] = (AuditStage(), ProbeStage(), AdversaryStage())
PROOF_STAGES: Sequence[AnyStage] = (CheckStage(), SolveStage(), ExplainStage())
"""A repair makes the checks and the trials due again."""
INSPECTIONS_PER_TASK = 8
"""The most that `build` spends on finding each task. A harsh model would go through them all."""


def stages_after_screening(audit: bool, agents: StageAgents) -> list[AnyStage]:
    """Returns the stages that `build` takes each chosen candidate through."""
    left_out = {"judge", "inspector"}
    left_out |= set() if audit else {stage.name for stage in (*AUDIT_STAGES, HardenStage())}
    left_out |= set() if agents.solvers else {ExplainStage.name}
    left_out |= set() if agents.hardener else {HardenerStage.name}
    return [stage for stage in installed_stages() if stage.name not in left_out]


def agents_to_build(benchmark: Benchmark, audit: bool) -> StageAgents:
    return StageAgents.named(benchmark, hardener=benchmark.config.harden.agent if audit else None)


def agents_to_prove(benchmark: Benchmark, names: Sequence[str], trials: int | None) -> StageAgents:
    if (agents := StageAgents.named(benchmark, names, trials)).solvers:
        return agents
    raise InputError("No agent is named.", "Name one with --agent, or as `agents` under [prove].")


def agents_to_harden(benchmark: Benchmark) -> StageAgents:
    """With no agent to study them, no solutions are paid for."""
    name = benchmark.config.harden.agent
    return StageAgents.named(benchmark, hardener=name) if name else StageAgents()


def hardening_stages(agents: StageAgents) -> list[AnyStage]:
    """Returns the stages of `harden`. An agent needs solutions, so it proves the tasks too."""
    explaining = [ExplainStage()] if agents.solvers else []
    return [CheckStage(), HardenStage(), SolveStage(), *explaining, HardenerStage()]


def candidates(benchmark: Benchmark, ids: Sequence[str] = ()) -> list[Change]:
    """Returns the mined candidates with these ids or, with no ids, all of them."""
    if not ids:
        return [change for change in benchmark.changes.all() if not change.drop]
    for given in (given for given in ids if not benchmark.changes.find(given)):
        if isinstance(task := find(benchmark, given), Task) and not task.is_one_change:
            message = (
                f"{task.id} is of the kind `{task.kind}`, "
                "and the judge and the inspector read mined changes."
            )
            raise InputError(message, f"`snowpr show {task.id}` gives its checks and its audit.")
    changes = (require_candidate(find_change(benchmark, given)) for given in ids)
    return list({change.id: change for change in changes}.values())


def in_window(benchmark: Benchmark, window: Window | None, mined: MiningResult) -> Sequence[Change]:
    return mined.changes if window and window.chosen else benchmark.changes.all()


def kinds_named(names: Sequence[str]) -> list[TaskKind]:
    return [KINDS.named(name) for name in dict.fromkeys(names or DEFAULT_KINDS)]


def of_kinds(
    driver: StageDriver,
    stages: Sequence[AnyStage],
    kinds: Sequence[TaskKind],
    changes: Sequence[Change],
    limit: int,
) -> tuple[list[Change], list[Task]]:
    """Returns the kinds' candidates: the changes to screen, and the tasks that a stage is due for.

    Each kind starts at most `limit` new tasks. To finish a stored one does not count.
    """
    to_screen, tasks, mined = list[Change](), dict[str, Task](), {change.id for change in changes}
    for kind in kinds:
        started = 0
        for candidate in kind.candidates(driver.benchmark, changes):
            if isinstance(candidate, Change):
                to_screen.append(candidate)
                continue
            stored = _stored_as(driver.benchmark, kind, candidate, candidate.id in mined)
            if (stored or started < limit) and driver.due(stages, [candidate]):
                tasks[candidate.id] = candidate
                started += stored is None
            if started and started == limit:
                break
    return to_screen, list(tasks.values())


def _stored_as(benchmark: Benchmark, kind: TaskKind, task: Task, is_mined: bool) -> Task | None:
    """Returns what is stored under a candidate's id. It must not replace another kind's task."""
    is_valid = task.kind == kind.name and re.fullmatch(r"\w[\w.-]*", task.id, re.ASCII)
    stored = benchmark.tasks.get(task.id) if is_valid else None
    if not is_valid or is_mined or (stored and stored.kind != kind.name):
        raise InputError(
            f"The kind {kind.name!r} gave the task {task.id!r}, whose id or `kind` is not its own.",
            "Make it with `task_from`, or give it an unused id of letters, digits and dashes.",
        )
    return stored


def _tasks_without_change(benchmark: Benchmark) -> list[Task]:
    """Returns the tasks that are drafted from their own trees, without reading the mined ones."""
    mined = {change.id for change in benchmark.changes.all()}
    others = (task_id for task_id in benchmark.tasks.ids() if task_id not in mined)
    return [task for task in map(benchmark.tasks.get, others) if task and not task.is_one_change]


def not_rejected(benchmark: Benchmark, changes: Iterable[Change]) -> list[Change]:
    """Leaves out those that a model rejected, unless someone has built them regardless."""
    built = set(benchmark.tasks.ids())
    return [c for c in changes if c.id in built or not benchmark.opinions_of(c.id).rejected_by]


def to_inspect(benchmark: Benchmark, ids: Sequence[str], top: int) -> list[Change]:
    """Those that were inspected count towards `top`, so that asking again does nothing."""
    changes = candidates(benchmark, ids)
    if ids:
        return changes
    ranked = _ranked(benchmark, changes)
    return sorted(ranked, key=lambda change: not benchmark.runners_for(change))[:top]


def to_build(
    driver: StageDriver, stages: Sequence[AnyStage], changes: Sequence[Change]
) -> list[Change]:
    """Returns the candidates for which any stage is due.

    Those that wait only for a model or a plug-in are last, so a fault in one holds up nothing.
    """
    urgent = (DraftStage, CheckStage, AuditStage)
    first, last = [], []
    for change in _in_build_order(driver.benchmark, changes):
        item = driver.item(change)
        if any(driver.is_due(stage, item) for stage in stages if isinstance(stage, urgent)):
            first.append(change)
        elif any(driver.is_due(stage, item) for stage in stages):
            last.append(change)
    return first + last


def inspect_and_choose(driver: StageDriver, ordered: Iterable[Change], limit: int) -> list[Change]:
    """Returns the first `limit`, where each that the inspector rejects makes way for the next."""
    benchmark, inspector, waiting = driver.benchmark, InspectorStage(), iter(ordered)
    built, report = set(benchmark.tasks.ids()), driver.report(inspector)
    chosen: list[Change] = []
    while len(chosen) < limit:
        spent = len(report.answered) + len(report.unanswered)
        if (left := INSPECTIONS_PER_TASK * limit - spent) <= 0:
            report.notes.append(
                f"The inspector passed too few of {spent}. Another `build` goes on from there."
            )
            break
        if not (batch := list(islice(waiting, min(left, limit - len(chosen))))):
            break
        driver.run([inspector], [change for change in batch if change.id not in built])
        chosen += not_rejected(benchmark, batch)
    return chosen


def due_tasks(
    driver: StageDriver, stages: Sequence[AnyStage], tasks: Iterable[Task]
) -> list[Candidate]:
    """Returns those that a stage is due for. One whose kind cannot be used gets a warning."""
    usable = []
    for task in tasks:
        try:
            kind_of(task)
            usable.append(task)
        except InputError as error:
            # A stage may need the kind to tell whether it is due.
            with suppress(InputError):
                if not driver.due(stages, [task]):
                    continue
            LOGGER.warning("%s is skipped. %s", task.id, error)
    return driver.due(stages, usable)


def to_draft(driver: StageDriver, ids: Sequence[str]) -> list[Candidate]:
    """Returns these candidates or, with no ids, those that lack a draft or a description."""
    benchmark = driver.benchmark
    if ids:
        named = {subject.id: subject for subject in (find(benchmark, given) for given in ids)}
        return [
            subject
            if isinstance(subject, Task) and not subject.is_one_change
            else candidates(benchmark, [subject.id])[0]
            for subject in named.values()
        ]
    runnable = [change for change in candidates(benchmark) if benchmark.runners_for(change)]
    changes = not_rejected(benchmark, _in_build_order(benchmark, runnable))
    tasks = due_tasks(driver, DRAFT_STAGES, _tasks_without_change(benchmark))
    return [*driver.due(DRAFT_STAGES, changes), *tasks]


def to_audit(driver: StageDriver, ids: Sequence[str]) -> list[Candidate]:
    """Returns these tasks or, with no ids, those for which some part of the audit is due."""
    benchmark = driver.benchmark
    if not ids:
        return due_tasks(driver, AUDIT_STAGES, benchmark.tasks.all())
    tasks = (require_sound(find_task(benchmark, given), "audited") for given in ids)
    return list({task.id: task for task in tasks}.values())


def sound_tasks(benchmark: Benchmark, ids: Sequence[str], verb: str) -> list[Task]:
    """Returns these tasks or, with no ids, all that pass their checks and are not rejected."""

    def awaits_check(task: Task) -> bool:
        """An interrupted repair, or a reviewer's own, leaves a task that was proved unchecked."""
        return task.state == "unchecked" and task.proved is not None

    if not ids:
        stored = benchmark.tasks.all()
        tasks = [t for t in stored if t.state in ("draft", "approved") or awaits_check(t)]
        if not tasks:
            raise InputError("There is no task that passes its checks.", "Run `snowpr build`.")
        return tasks
    named = {task.id: task for task in (find_task(benchmark, given) for given in ids)}
    for task in named.values():
        require_unrejected(task)
        if not awaits_check(task):
            require_sound(task, verb)
    return list(named.values())


def _ranked(benchmark: Benchmark, changes: Iterable[Change]) -> list[Change]:
    """Returns the best first, without those that the judge rejected and nobody went on with."""
    judged, built = benchmark.judgements.all(), set(benchmark.tasks.ids())

    def is_kept(change: Change) -> bool:
        if change.id in built or change.id not in judged or judged[change.id].verdict == "pass":
            return True
        return not benchmark.opinions_of(change.id).rejected_by

    return best_first(filter(is_kept, changes), judged, benchmark.config.llm.of("writer").is_on)


def _in_build_order(benchmark: Benchmark, changes: Sequence[Change]) -> list[Change]:
    """Unfinished work is first. Broken environments are last, so they cannot use up every limit."""

    def urgency(change: Change) -> int:
        task = benchmark.tasks.get(change.id)
        return {"unchecked": 0, "error": 2}.get(task.state, 1) if task else 1

    return sorted(_ranked(benchmark, changes), key=urgency)
