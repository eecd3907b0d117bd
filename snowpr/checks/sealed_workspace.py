"""The agent's workspace, git objects included, holds nothing that is newer than the base."""

from snowpr.checks.context import NO_NEW_CASE, CheckContext, failed, passed
from snowpr.records.review import CheckResult
from snowpr.storage.scratch import scratch_folder
from snowpr.workspaces.seal import breaches, seal


def check(context: CheckContext) -> CheckResult:
    if context.lacks_new_cases:
        return NO_NEW_CASE
    store, base = context.testbed.store, context.task.trees.base
    with scratch_folder() as scratch:
        seal(store, base, scratch / "workspace")
        for breach in breaches(store, base, scratch / "workspace", context.private):
            return failed(breach)
    return passed("A workspace holds the base's files and objects, and leads nowhere else.")
