"""Trial folders, from `run` or from `start`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from snowpr.benchmark.trials import Kept, card_in, latest_definition
from snowpr.config.agents import BASELINES
from snowpr.records.trial import Grade, Trial
from snowpr.reports.outcome import Outcome
from snowpr.storage import TrialFolder
from snowpr.storage.files import read_record

FORMER = "@"
"""Parts an agent's name from the digest of a definition that it no longer has."""
_PASSED = {"pass": True, "fail": False, "error": None}
_UNGRADED = "Trials that are left out, as they have no grade yet"


def read(
    folders: Mapping[Path, str | None], gradings: Mapping[str, str], left: Counter[str]
) -> Iterator[Outcome]:
    latest: dict[Path, str | None] = {}
    for root, name in folders.items():
        if not (place := TrialFolder(root)).work.exists():
            yield from _started(place, name or root.parent.name, left)
            continue
        kept = Kept.read(place)
        grade, work, tokens = kept.grade, kept.work, kept.work.tokens
        if (earlier := place.earlier_grade(wanted := gradings.get(kept.trial.task, ""))).exists():
            is_other = not grade or grade.grading_digest != wanted
            grade = read_record(earlier, Grade, "Delete it.") if is_other else grade
        if grade is None:
            left[_UNGRADED] += 1
            continue
        if root.parent not in latest:
            latest[root.parent] = latest_definition(root.parent)
        is_former = latest[root.parent] not in (None, work.definition)
        yield _graded(place, kept.trial, grade, name or work.agent)._replace(
            agent=(name or work.agent) + f"{FORMER}{work.definition[:6]}" * is_former,
            is_former=is_former,
            cost=work.cost.usd,
            tokens=tokens.input + tokens.output if tokens else None,
            new_tokens=tokens.new if tokens else None,
            seconds=work.seconds,
            family=work.family,
            told=(kept.trial.variant, work.description),
            is_baseline=work.harness in BASELINES,
            is_flagged=bool(grade.flags or work.flags) and work.harness not in BASELINES,
            phases=work.phases,
            time_limit=work.timeout,
            diff=place.diff,
            models=tuple(filter(None, (work.model, *work.tokens_by_model, work.harness))),
        )


def _started(place: TrialFolder, agent: str, left: Counter[str]) -> Iterator[Outcome]:
    if place.grade.is_file():
        trial = read_record(place.record, Trial, "Restore it, or leave the folder out.")
        grade = read_record(place.grade, Grade, f"Run `snowpr grade {place.root}`.")
        yield _graded(place, trial, grade, agent)
    else:
        left[_UNGRADED] += 1


def _graded(place: TrialFolder, trial: Trial, grade: Grade, agent: str) -> Outcome:
    return Outcome(
        task=grade.task,
        agent=agent,
        passed=_PASSED[grade.verdict],
        credit=grade.partial_credit,
        variant=trial.variant,
        grading=grade.grading_digest,
        told=(f"revision of {trial.variant}", trial.revision),
        at=trial.started_at.timestamp(),
        is_flagged=bool(grade.flags),
        is_unsealed=not trial.sandboxed,
        reason=" ".join((grade.reason, *grade.flags)),
        instruction=place.instruction,
        benchmark=trial.benchmark,
        folder=place.root,
        card=(card := card_in(place, grade)),
        has_checklist=card is not None,
    )
