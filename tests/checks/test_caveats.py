import pytest

from snowpr.checks.caveats import caveat_notes, caveats_of, ids_by_caveat
from snowpr.kinds import kind_of
from snowpr.records.audit import Audit
from snowpr.records.review import TOO_THIN, CheckResult, Description, Variant
from snowpr.records.task_parts import Checked
from tests.proofs import REPAIR, proved
from tests.records.test_task import TASK


def audited(task):
    fields = {"revision": task.revision, "settings": "", "tried": {}, "untried": 0, "findings": ()}
    return task.replace(audited=Audit(grading_digest=task.grading_digest, **fields))


def thin(task):
    results = {"no-leak": CheckResult(status="pass", detail="", warnings=(TOO_THIN,))}
    return task.replace(checked=Checked(revision=task.revision, repeats=1, results=results))


def edited(task):
    return task.replace(description=Description(text="Other."))


AUDITED = audited(TASK)
SOLVED = proved(AUDITED, "solved")
MENDED = proved(edited(AUDITED), "solved", unfair_revisions=(TASK.revision,))
VARIANT = Variant(description=Description(text="Brief."), revision="", results={})


@pytest.mark.parametrize(
    ("task", "names"),
    [
        (TASK, ["never-proved", "never-audited"]),
        (SOLVED, []),
        (proved(AUDITED, "argued"), []),
        (proved(AUDITED, "unknown"), ["shared-failure", "proof-unknown"]),
        (proved(AUDITED, "unfair"), ["unfair"]),
        (edited(SOLVED), ["proof-outdated"]),
        (edited(proved(AUDITED, "unfair")), ["was-unfair"]),
        (
            SOLVED.replace(trees=TASK.trees.replace(merged="d")),
            ["proof-outdated", "audit-outdated"],
        ),
        (MENDED.replace(description=TASK.description), ["was-unfair"]),
        (thin(SOLVED), []),
        (thin(proved(AUDITED, "argued")), ["thin"]),
        (SOLVED.replace(variants={"brief": VARIANT}).with_variant("brief"), ["never-proved"]),
        (proved(TASK, "solved").replace(kind="not-installed"), ["never-audited"]),
    ],
)
def test_each_caveat_is_given_only_where_it_holds(task, names):
    assert list(caveats_of(task)) == list(caveats_of(task, today=task)) == names


def test_a_kind_without_attacks_needs_no_audit(monkeypatch):
    monkeypatch.setattr(type(kind_of(TASK)), "attacks", ())
    assert list(caveats_of(TASK)) == ["never-proved"]


@pytest.mark.parametrize(
    ("today", "names"),
    [
        (SOLVED, []),
        (proved(AUDITED, "unfair"), ["unfair"]),
        (edited(proved(AUDITED, "unfair")), ["unfair"]),
        (proved(edited(AUDITED), "solved"), ["never-proved"]),
        (proved(edited(AUDITED), "solved", repairs=(REPAIR,)), ["unfair-later", "never-proved"]),
        (proved(edited(AUDITED), "unfair"), ["unfair-later", "never-proved"]),
        (MENDED, ["unfair-later", "never-proved"]),
    ],
)
def test_what_is_found_after_a_release_counts_for_the_released_version(today, names):
    assert list(caveats_of(AUDITED, today)) == names


def test_many_tasks_are_summed_up_but_every_unfair_one_is_named():
    tasks = [AUDITED.replace(id=f"t{number}") for number in range(20)]
    tasks[:7] = (proved(task, "unfair") for task in tasks[:7])
    unfair, unproved = caveat_notes(ids_by_caveat(tasks), len(tasks))
    assert "7 of 20 tasks (t0, t1, t2, t3, t4, t5 and t6)" in unfair
    assert "13 of 20 tasks (t7, t8, t9, t10, t11, t12 and 7 more)" in unproved
