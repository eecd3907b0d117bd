"""A hardened test in words, which the terminal and the review app share."""

from snowpr.records.hardening import HardenedTest
from snowpr.records.task import Task
from snowpr.words import listed


def origin(test: HardenedTest) -> str:
    return {
        "solution": f"Origin: {test.source} wrote it after studying blind solutions.",
        "later-commit": f"Origin: the later commit {test.source}.",
    }[test.origin]


def ground(test: HardenedTest) -> str:
    """Says what entitles the test to its expectation. The quote, if there is one, belongs after."""
    return {
        "description": "Ground: the description demands it.",
        "workspace": f"Ground: {test.ground.path} demands it.",
        "existing-test": "Ground: the agent has this very test.",
        "base": "Ground: the base behaves so, and nothing asks to change that.",
        "oracle": "Ground: an outside reference, which the test runs.",
    }[test.ground.source]


def reading(test: HardenedTest) -> str:
    if not test.reader:
        return "No model has read it, so check its ground yourself."
    return f"Confirmed by {test.reader}. {test.reading}".strip()


def catches(test: HardenedTest) -> str:
    failing = ["the real fix", *test.catches] if test.is_bonus else test.catches
    return f"It catches: {'; '.join(failing)}." if failing else ""


def studied(task: Task) -> str:
    """Says whose solutions were searched for defects."""
    against = task.hardening.against if task.hardening else ()
    names = [*dict.fromkeys(solution.solver for solution in against)]
    return f"Hardened against solutions by {listed(names)}." if names else ""
