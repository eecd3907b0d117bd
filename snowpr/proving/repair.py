"""Repairs an unfair task: states what its cases demand, or sets them aside."""

from collections.abc import Sequence

from snowpr.kinds import kind_of
from snowpr.records.proof import Proof, Repair
from snowpr.records.review import Description, SetAside
from snowpr.records.task import Task
from snowpr.words import count

_HEADING = "## Further requirements"


def with_requirements(description: str, requirements: Sequence[str]) -> str:
    """Returns the description with these sentences at its end. No earlier word is changed."""
    sections = f"\n{description}".split("\n## ")
    is_continued = f"## {sections[-1]}".startswith(f"{_HEADING}\n")
    opening = "" if is_continued else f"\n{_HEADING}\n\n"
    items = "".join(f"- {requirement}\n" for requirement in dict.fromkeys(requirements))
    return f"{description.rstrip()}\n{opening}{items}"


def obstacle(task: Task, proof: Proof, repairs: Sequence[Repair], most_rounds: int) -> str | None:
    """Returns why these repairs must not be made, or None if they may."""
    if not most_rounds:
        return "Repairs are switched off."
    if proof.rounds >= most_rounds:
        return f"The limit of {count(most_rounds, 'repair')} is reached."
    aside = _set_aside(repairs)
    if not aside.keys() <= set(task.graded_ids):
        return "What it would have to set aside is no test case."
    if not aside.keys().isdisjoint(_set_aside(proof.repairs)):
        return "A reviewer has taken back a case that was set aside for this."
    left = task.cases.replace(new=tuple(case for case in task.cases.new if case.id not in aside))
    if kind_of(task).case_rules(task, 0).lacks_new_cases(left):
        return "To set them aside would leave no new case."
    return None


def repaired(task: Task, proof: Proof, repairs: Sequence[Repair], model: str) -> Task:
    """Returns the task with the repairs, and with a proof that waits for fresh trials."""
    if requirements := [repair.text for repair in repairs if repair.action == "state"]:
        # The variants have the same cases, and so the same gap.
        variants = {
            name: variant.replace(description=_amended(variant.description, requirements, model))
            for name, variant in task.variants.items()
        }
        description = _amended(task.description, requirements, model)
        task = task.replace(description=description, variants=variants)
    aside = (
        SetAside(id=case, reason="unfair", detail=why) for case, why in _set_aside(repairs).items()
    )
    proof = proof.replace(
        reason=f"{proof.reason} It was repaired, and no agent has tried it since.",
        repairs=(*proof.repairs, *repairs),
        rounds=proof.rounds + 1,
        awaits_trials=True,
    )
    return task.replace(withheld=(*task.withheld, *aside), proved=proof)


def _amended(description: Description, requirements: Sequence[str], model: str) -> Description:
    return Description(
        text=with_requirements(description.text, requirements),
        author="model",
        name=model,
        is_repaired_draft=description.is_ours or description.is_repaired_draft,
    )


def summary(repairs: Sequence[Repair]) -> str:
    """Says in a few words what the repairs do, for the review log."""
    stated = sum(repair.action == "state" for repair in repairs)
    aside = len(_set_aside(repairs))
    parts = (
        f"stated {count(stated, 'requirement')}" if stated else "",
        f"set aside {count(aside, 'case')}" if aside else "",
    )
    return " and ".join(filter(None, parts))


def _set_aside(repairs: Sequence[Repair]) -> dict[str, str]:
    """Returns the cases that the repairs set aside, each with why."""
    chosen = (repair for repair in repairs if repair.action == "set-aside")
    return {case: repair.text for repair in chosen for case in repair.cases}
