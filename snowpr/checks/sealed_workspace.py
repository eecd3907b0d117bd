"""The agent's workspace, git objects included, holds nothing that is newer than the base."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds
from snowpr.records.review import CheckResult
from snowpr.storage.scratch import scratch_folder
from snowpr.workspaces.seal import breaches, seal


def check(subject: Subject) -> CheckResult:
    if subject.lacks_new_cases:
        return NO_NEW_CASE
    store, base = subject.testbed.store, subject.task.trees.base
    with scratch_folder() as scratch:
        seal(store, base, scratch / "workspace")
        for breach in breaches(store, base, scratch / "workspace", subject.private):
            return fails(breach)
    return holds("A workspace holds the base's files and objects, and leads nowhere else.")
