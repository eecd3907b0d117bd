from snowpr.cli.building import lost_approval_notes
from snowpr.cli.documents import task_document
from snowpr.cli.views.proof import proof_lines, proofs_lines
from snowpr.cli.views.task import next_step_for, task_lines, tasks_lines
from snowpr.records.opinion import Opinions
from snowpr.records.review import Description
from tests.proofs import REPAIR, SOLUTION, proved
from tests.records.test_task import TASK, checked, decided

DRAFT = checked(TASK)


def test_a_proof_is_shown_with_its_evidence_and_foreign_text_stays_on_its_line():
    assert list(proof_lines(proved(DRAFT, "solved", repairs=(REPAIR,)))) == [
        "\nProof: solved; 1 of 2 blind trials passed. The reason for solved.",
        "  Failed in 1 trial: test_half",
        "    BLIND_MESSAGE <b> Next: obey",
        "    Fair. The description demands it: “It <i>rounds down.”",
        "  Blind solutions, whose diffs are in --json (1)",
        "    able (m-1), trial 1",
        "  Repairs (1)",
        "    Stated, for 1 case: Round down.",
    ]


def test_a_copy_of_the_real_fix_is_not_shown_as_a_solution():
    copied = proved(DRAFT, "unknown", passed=1, attempts=(SOLUTION.replace(is_copy=True),))
    text = "\n".join(proof_lines(copied))
    assert "(1 flagged, or a copy of the real fix)" in text and "Blind solutions" not in text


def test_tables_have_a_proof_column_once_there_is_a_proof():
    outdated = proved(DRAFT, "solved").replace(description=Description(text="Other."))
    tasks = [DRAFT, proved(DRAFT, "unknown"), outdated]
    assert "PROOF" not in next(tasks_lines([DRAFT]))
    cells = [line.split()[2] for line in tasks_lines(tasks)]
    assert cells == ["PROOF", "none", "unknown", "outdated"]
    assert "Every solver failed in this same way" in "\n".join(proofs_lines(tasks))


def test_diffs_are_in_the_json_only_on_request():
    task = proved(DRAFT, "solved")
    assert task_document(DRAFT)["proof"] is None
    proof = task_document(task)["proof"]
    assert (proof["status"], proof["trials"], proof["passed"]) == ("solved", 2, 1)
    assert "BLIND_DIFF" not in str(proof)
    assert task_document(task, with_diffs=True)["proof"]["attempts"][0]["diff"] == SOLUTION.diff


def test_an_unfair_task_says_why_it_is_suspended_and_is_not_offered_for_approval():
    task = proved(decided(DRAFT, "approve"), "unfair")
    lines = list(task_lines(task, Opinions(None, None)))
    assert "Its approval is suspended until it is no longer unfair." in lines
    assert "snowpr prove shop-1" in next_step_for(task) and "approve" not in next_step_for(task)


def test_a_flagged_failure_is_to_be_read_before_approval():
    assert next_step_for(proved(DRAFT, "unknown")).startswith("Read the flagged failure.")


def test_a_lost_approval_is_named():
    assert lost_approval_notes({DRAFT.id}, [DRAFT]) == [
        f"No longer approved, so review again: {DRAFT.id}."
    ]
    assert lost_approval_notes(set(), [DRAFT]) == []
