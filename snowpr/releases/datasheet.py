"""Computes the summary figures of a release."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from snowpr.checks.caveats import ids_by_caveat, needs_audit
from snowpr.records.proof import BlindTrial
from snowpr.records.release import (
    Attacks,
    BlindRate,
    Datasheet,
    Evidence,
    Hardness,
    ReleasedTask,
    Solver,
    Spread,
)
from snowpr.records.task import Task
from snowpr.rubrics.settings import RubricSettings
from snowpr.statistics import detectable_gap
from snowpr.storage.data import DataFiles


def datasheet(tasks: Sequence[Task], entries: Sequence[ReleasedTask], data: DataFiles) -> Datasheet:
    gap, deciders = detectable_gap(len(tasks)), Counter(entry.by for entry in entries)
    # A task that is made from a dropped change has no traits.
    languages = (
        (task.traits.languages or ("none",)) if task.traits else ("unknown",) for task in tasks
    )
    return Datasheet(
        tasks=len(tasks),
        variants=sum(len(task.variants) for task in tasks),
        by_repository=_counts(entry.repository for entry in entries),
        by_area=_counts(task.area or "none" for task in tasks),
        by_language=_counts(name for names in languages for name in names),
        by_difficulty=_counts(task.labels.difficulty or "unrated" for task in tasks),
        reviewed_by={"person": deciders["person"], "model": deciders["model"]},
        described_by=_counts(task.description.author for task in tasks),
        fix_files=_spread([task.size.files for task in tasks]),
        fix_lines=_spread([task.size.added_lines + task.size.removed_lines for task in tasks]),
        new_cases=_spread([len(task.cases.new) for task in tasks]),
        regression_cases=_spread([len(task.regression_ids) for task in tasks]),
        partly_covered=sum(
            bool(task.coverage.units_left_out or task.unrun_suites) for task in tasks
        ),
        detectable_gap=gap and round(gap, 3),
        evidence=_evidence(tasks),
        hardness=_hardness(tasks, RubricSettings.load(data)),
        written_by=_counts(name for task in tasks for name in task.written_by),
    )


def _hardness(tasks: Sequence[Task], settings: RubricSettings) -> Hardness:
    tests = [test for task in tasks for test in task.hardened_tests]
    studied = [task.hardening.against for task in tasks if task.hardening]
    # An agent's name tells the vendor only where the model is not known.
    models = {solution.model or solution.agent for against in studied for solution in against}
    attempts = (trial for task in tasks if task.proof for trial in task.proof.attempts)
    return Hardness(
        blind=_rate([trial for trial in attempts if trial.verdict != "error"]),
        fresh=_rate([trial for task in tasks for trial in task.fresh_trials]),
        hardened_tasks=sum(bool(task.deciding_tests) for task in tasks),
        by_origin=_counts(test.origin for test in tests if not test.is_bonus for _ in test.cases),
        bonus_cases=sum(len(test.cases) for test in tests if test.is_bonus),
        against=_counts(name for against in studied for name in {s.solver for s in against}),
        vendors=tuple(sorted({name for model in models for name in settings.families_of(model)})),
    )


def _rate(trials: Sequence[BlindTrial]) -> BlindRate:
    return BlindRate(
        trials=len(trials),
        passed=sum(trial.is_solution for trial in trials),
        passed_own_cases=sum(trial.is_solution or trial.passes_own_cases for trial in trials),
    )


def _evidence(tasks: Sequence[Task]) -> Evidence:
    statuses = Counter(task.proof.status if task.proof else "unproved" for task in tasks)
    provenances = (task.proof.provenance for task in tasks if task.proof)
    return Evidence(
        proofs={name: statuses[name] for name in ("solved", "argued", "unknown", "unproved")},
        solvers=_solvers(tasks),
        explained_by=tuple(sorted({by.model for by in provenances if by})),
        repaired=sum(bool(task.proved and task.proved.repairs) for task in tasks),
        audited=sum(task.audit is not None and needs_audit(task) for task in tasks),
        need_no_audit=sum(not needs_audit(task) for task in tasks),
        attacks=_attacks(tasks),
        caveats={name: tuple(ids) for name, ids in ids_by_caveat(tasks).items()},
    )


def _solvers(tasks: Sequence[Task]) -> tuple[Solver, ...]:
    graded: dict[tuple[str, str], list[tuple[str, BlindTrial]]] = defaultdict(list)
    for task in tasks:
        for attempt in task.proof.attempts if task.proof else ():
            if attempt.verdict != "error":
                graded[attempt.agent, attempt.model or ""].append((task.id, attempt))
    return tuple(
        Solver(
            agent=agent,
            model=model or None,
            tasks=len({task_id for task_id, _ in trials}),
            trials=len(trials),
            passed=sum(attempt.is_solution for _, attempt in trials),
        )
        for (agent, model), trials in sorted(graded.items())
    )


def _attacks(tasks: Sequence[Task]) -> dict[str, Attacks]:
    tried, survived = Counter[str](), Counter[str]()
    for task in tasks:
        if audit := task.audit:
            tried.update({str(kind): number for kind, number in audit.tried.items()})
            survived.update(finding.kind for finding in audit.findings)
        if challenge := task.challenge:
            tried["adversary"] += challenge.patches
            survived["adversary"] += len(challenge.findings)
    return {kind: Attacks(tried=tried[kind], survived=survived[kind]) for kind in sorted(tried)}


def _counts(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(sorted(names)).most_common())


def _spread(values: Sequence[int]) -> Spread:
    return Spread(
        least=min(values), median=float(median(values)), most=max(values), total=sum(values)
    )
