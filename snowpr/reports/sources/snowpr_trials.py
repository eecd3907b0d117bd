"""Reads SnowPR's own trial folders, which `run` and `start` make."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from snowpr.benchmark.trials import StoredTrial, latest_definition, read_scorecard
from snowpr.config.agents import BASELINES
from snowpr.records.trial import Grade, Trial
from snowpr.reports.outcome import Outcome
from snowpr.storage import TrialFolder
from snowpr.storage.files import read_record

DEFINITION_SEPARATOR = "@"
"""Separates an agent's name from the digest of a definition that it no longer has."""
_PASSED = {"pass": True, "fail": False, "error": None}
_UNGRADED = "Trials that are left out, as they have no grade yet"
_FOR_PROOFS = "Trials that are left out, as they were used to prove or repair their tasks"


def read(
    folders: Mapping[Path, str | None], grading_digests: Mapping[str, str], counts: Counter[str]
) -> Iterator[Outcome]:
    """Yields the outcome of each graded trial. `folders` may give a name for each one's agent."""
    latest: dict[Path, str | None] = {}
    for root, name in folders.items():
        if not (folder := TrialFolder(root)).work.exists():
            yield from _read_started(folder, name or root.parent.name, counts)
            continue
        if (stored := StoredTrial.read(folder)).trial.is_for_proof:
            counts[_FOR_PROOFS] += 1
            continue
        grade, work, tokens = stored.grade, stored.work, stored.work.tokens
        if (
            earlier := folder.earlier_grade(digest := grading_digests.get(stored.trial.task, ""))
        ).exists():
            is_for_other_tests = not grade or grade.grading_digest != digest
            grade = read_record(earlier, Grade, "Delete it.") if is_for_other_tests else grade
        if grade is None:
            counts[_UNGRADED] += 1
            continue
        if root.parent not in latest:
            latest[root.parent] = latest_definition(root.parent)
        is_former = latest[root.parent] not in (None, work.definition)
        suffix = f"{DEFINITION_SEPARATOR}{work.definition[:6]}" if is_former else ""
        yield _outcome(folder, stored.trial, grade, (name or work.agent) + suffix)._replace(
            is_former=is_former,
            cost=work.cost.usd,
            tokens=tokens.input + tokens.output if tokens else None,
            new_tokens=tokens.new if tokens else None,
            seconds=work.seconds,
            family=work.family,
            prompt_digest=(stored.trial.variant, work.description),
            is_baseline=work.harness in BASELINES,
            is_flagged=bool(grade.flags or work.flags) and work.harness not in BASELINES,
            phases=work.phases,
            time_limit=work.timeout,
            diff=folder.diff,
            models=tuple(filter(None, (work.model, *work.tokens_by_model, work.harness))),
        )


def _read_started(folder: TrialFolder, agent: str, counts: Counter[str]) -> Iterator[Outcome]:
    """Reads a trial from `start`, which has no record of its agent's work."""
    if folder.grade.is_file():
        trial = read_record(folder.record, Trial, "Restore it, or leave the folder out.")
        grade = read_record(folder.grade, Grade, f"Run `snowpr grade {folder.root}`.")
        yield _outcome(folder, trial, grade, agent)
    else:
        counts[_UNGRADED] += 1


def _outcome(folder: TrialFolder, trial: Trial, grade: Grade, agent: str) -> Outcome:
    bonus = [case.outcome == "passed" for case in grade.bonus]
    return Outcome(
        task=grade.task,
        agent=agent,
        passed=_PASSED[grade.verdict],
        own_passed=_PASSED[grade.own_verdict] if grade.own_verdict else None,
        bonus=sum(bonus) / len(bonus) if bonus else None,
        credit=grade.partial_credit,
        variant=trial.variant,
        grading_digest=grade.grading_digest,
        prompt_digest=(f"revision of {trial.variant}", trial.revision),
        started_at=trial.started_at.timestamp(),
        is_flagged=bool(grade.flags),
        is_unsandboxed=not trial.sandboxed,
        reason=" ".join((grade.reason, *grade.flags)),
        instruction=folder.instruction,
        benchmark=trial.benchmark,
        folder=folder.root,
        scorecard=(scorecard := read_scorecard(folder, grade)),
        has_checklist=scorecard is not None,
    )
