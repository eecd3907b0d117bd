from snowpr.records.base import now
from snowpr.records.proof import Proof
from snowpr.records.review import CheckResult, Decision, Description
from snowpr.records.task import Sides, Task, Trees
from snowpr.records.task_parts import Checked

TASK = Task(
    id="shop-1",
    origin=None,
    dated=now(),
    runner="pytest",
    sides=Sides(tests=("tests/",)),
    trees=Trees(base="a", solution="b", merged="c"),
)


def checked(task, status="pass"):
    results = {"new-case": CheckResult(status=status, detail="")}
    return task.replace(checked=Checked(revision=task.revision, repeats=3, results=results))


def decided(task, action):
    decision = Decision(action=action, revision=task.revision, reviewer="r", by="model", at=now())
    return task.replace(decisions=(*task.decisions, decision))


def test_states():
    assert TASK.state == "unchecked"
    assert checked(TASK, "fail").state == "failed"
    assert checked(TASK).state == "draft"
    assert decided(checked(TASK), "approve").state == "approved"
    assert decided(decided(checked(TASK), "approve"), "reject").state == "rejected"


def test_any_edit_voids_an_approval():
    approved = decided(checked(TASK), "approve")
    edited = approved.replace(description=Description(text="other"))
    assert (edited.state, checked(edited).state) == ("unchecked", "draft")
    assert approved.replace(trees=TASK.trees.replace(merged="d")).state == "unchecked"
    assert checked(approved, "fail").state == "failed"


def proved(task, status, **more):
    proof = Proof(status=status, reason="", trials=1, passed=0, revision=task.revision, **more)
    return task.replace(proved=proof)


def test_an_unfair_proof_suspends_an_approval():
    approved = decided(checked(TASK), "approve")
    assert proved(approved, "argued").state == "approved"
    unfair = proved(approved, "unfair")
    assert (unfair.state, unfair.is_suspended) == ("draft", True)


def test_a_proof_holds_for_one_revision_but_a_repair_must_be_tried_afresh():
    other = Description(text="other")
    assert proved(TASK, "solved").replace(description=other).proof is None
    assert proved(TASK, "unfair", awaits_trials=True).replace(description=other).is_unfair
