"""The JSON form of records. Scripts rely on these keys: add to them, and rename none."""

from snowpr.checks.caveats import caveats_of
from snowpr.records.change import Change
from snowpr.records.hardening import HardenedTest
from snowpr.records.opinion import Opinions
from snowpr.records.review import MAIN
from snowpr.records.task import Task


def opinions_document(opinions: Opinions) -> dict[str, object]:
    judgement, inspection = opinions
    return {
        "judgement": judgement and judgement.model_dump(exclude={"format"}),
        "inspection": inspection and inspection.model_dump(exclude={"format"}),
        "rejected_by": opinions.rejected_by,
    }


def change_document(change: Change, opinions: Opinions) -> dict[str, object]:
    origin, drop = change.origin, change.drop
    return {
        "id": change.id,
        "pr": origin.pr,
        "commit": origin.commit,
        "base": origin.base,
        "title": origin.title,
        "merged_at": origin.merged_at,
        "labels": origin.labels,
        "written_by": change.written_by,
        "area": change.area,
        "traits": change.traits and vars(change.traits),
        "dropped_by": drop and drop.rule,
        "evidence": drop and drop.evidence,
        "added_cases": list(map(str, change.cases.added)),
        "changed_cases": list(map(str, change.cases.changed)),
        "changed_data": change.cases.data,
        **opinions_document(opinions),
    }


def unbuilt_document(change: Change, opinions: Opinions) -> dict[str, object]:
    """Returns a change with a task's keys too, so one script can read whatever `show` prints."""
    return {
        **change_document(change, opinions),
        "kind": "change",
        "members": [change.id],
        "state": "dropped" if change.drop else "candidate",
        "description": None,
        "new_cases": [],
        "hardened_cases": [],
        "regression_cases": [],
        "checks": {},
        "proof": None,
        "caveats": {},
    }


def task_document(task: Task, with_diffs: bool = False) -> dict[str, object]:
    """Returns a task. Blind solutions and hardened files are long, so only `show` has them."""
    origin, cases = task.origin, task.cases
    left_out = None if with_diffs else {"attempts": {"__all__": {"diff"}}}
    return {
        "id": task.id,
        "kind": task.kind,
        "members": task.members,
        "pr": origin and origin.pr,
        "commit": origin and origin.commit,
        "base": origin and origin.base,
        "title": task.title,
        "authored": task.authored and task.authored.model_dump(include={"pack", "seed", "scale"}),
        "written_by": task.written_by,
        "area": task.area,
        "difficulty": task.labels.difficulty,
        "traits": task.traits,
        "variant": task.variant,
        "variants": {
            name: _variant_document(task, name) for name in task.variants if task.variant == MAIN
        },
        "state": task.state,
        "revision": task.revision,
        "description": task.description.text,
        "description_author": task.description.author,
        "description_by": task.description.name or None,
        "description_provenance": task.description.provenance,
        "writer": task.written,
        "new_cases": [case.id for case in cases.new],
        "hardened_cases": [
            _hardened_document(test, case, with_diffs)
            for test in task.hardened_tests
            for case in test.ids
        ],
        "hardening": task.hardening
        and task.hardening.model_dump(include={"against", "rounds", "usd", "refusals"}),
        "regression_cases": task.regression_ids,
        "borrowed_cases": [
            *(case.id for case in cases.regression if case.borrowed),
            *task.existing_ids,
        ],
        "coverage": task.coverage,
        "static_checks": [
            {"id": check.id, **check.model_dump(include={"kind", "command", "folder"})}
            for check in task.static_checks
        ],
        "unbuilt_cases": [case.id for case in cases.graded if case.unbuilt],
        "set_aside": [case.model_dump(exclude={"was_new"}) for case in cases.set_aside],
        "checks": task.checks.results if task.checks else {},
        "warnings": task.checks.warnings if task.checks else [],
        "canaries": sum(len(suite.canaries) for suite in task.suites),
        "audit": task.audit and task.audit.model_dump(include={"tried", "untried"}),
        "adversary": task.challenge and task.challenge.model_dump(exclude={"findings"}),
        "proof": task.proof and task.proof.model_dump(exclude=left_out),
        "caveats": {name: str(caveat) for name, caveat in caveats_of(task).items()},
        "checklist": task.checklist,
        "earned": task.probed and task.probed.marks,
        "findings": [
            {
                "id": finding.id,
                **finding.model_dump(),
                "resolved": finding not in task.open_findings,
            }
            for finding in task.findings
        ],
        "resolutions": task.resolutions,
        "details": task.details,
        "stages": task.stages,
        "problem": task.problem,
        "environment": task.suite and task.suite.environment,
        "other_environments": [suite.environment for suite in task.suites[1:]],
        "size": task.size,
        "decisions": task.decisions,
        "log": [entry.model_dump(exclude={"earlier"}) for entry in task.log],
    }


def _hardened_document(test: HardenedTest, case: str, with_files: bool) -> dict[str, object]:
    keys = {"origin", "source", "summary", "ground", "reader", "reading", "catches", "is_bonus"}
    return {
        "id": case,
        **test.model_dump(include=keys | ({"files"} if with_files else set())),
        "passes_on_base": case in test.passing_on_base,
    }


def _variant_document(task: Task, name: str) -> dict[str, object]:
    variant = task.with_variant(name)
    return {
        "state": variant.state,
        "revision": variant.revision,
        "description": variant.description.text,
        "description_author": variant.description.author,
        "description_by": variant.description.name,
        "checks": task.variants[name].results if variant.checks else {},
    }
