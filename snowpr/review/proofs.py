"""A task's proof in words, which the terminal and the review app share."""

from snowpr.records.proof import BlindTrial, Failure, Proof, Repair
from snowpr.words import count


def tally(proof: Proof) -> str:
    doubtful = sum(
        attempt.verdict == "pass" and not attempt.is_solution for attempt in proof.attempts
    )
    aside = f" ({doubtful} flagged, or a copy of the real fix)" if doubtful else ""
    return f"{proof.passed} of {count(proof.trials, 'blind trial')} passed{aside}"


def solver(attempt: BlindTrial) -> str:
    model = f" ({attempt.model})" if attempt.model else ""
    return f"{attempt.agent}{model}, trial {attempt.number}"


def assessment(failure: Failure) -> str:
    """Says whether a failure is fair. The quote that shows it, if there is one, belongs after."""
    if ground := failure.ground:
        return {
            "description": "Fair. The description demands it:",
            "workspace": f"Fair. {ground.path} demands it:",
            "existing-test": "Fair. The agent had this very test.",
            "base": "Fair. The base behaves so, and nothing asks to change that.",
            "oracle": "Fair. The test runs an outside reference:",
        }[ground.source]
    if failure.is_unfair:
        return "Unfair. A model found nothing in the description or the workspace that demands it."
    if failure.is_shared:
        return "Flagged. Every solver failed in this same way, so the demand may be unstated."
    return "No model has explained it."


def remedy(repair: Repair) -> str:
    """Says what a repair did. Its text belongs after."""
    cases = count(len(repair.cases), "case")
    return f"Stated, for {cases}:" if repair.action == "state" else f"Set aside {cases}:"
