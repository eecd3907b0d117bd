"""Exports a task as a SWE-bench instance."""

import json

from snowpr.benchmark.frozen import FrozenRelease
from snowpr.benchmark.source import TaskSource
from snowpr.errors import InputError
from snowpr.git.store import Store
from snowpr.grading.hardened import with_files
from snowpr.records.task import Task
from snowpr.storage.scratch import scratch_folder


def obstacle(task: Task) -> str:
    """Returns why the task cannot be exported, or nothing if it can."""
    return "" if task.origin else "It comes from no history, so it has no base commit."


def line(release: FrozenRelease, source: TaskSource) -> bytes:
    """Returns the instance as one line of JSON."""
    task, trees, version = source.task, source.task.trees, release.manifest.version
    assert task.origin
    hardened = task.deciding_tests
    kept = [case for test in hardened for case in test.passing_on_base]
    gained = [case for test in hardened for case in test.ids if case not in kept]
    with scratch_folder() as scratch:
        store = Store.create(scratch / "store", source.object_format, source.objects)
        merged = with_files(store, task, [test.files for test in hardened]).trees.merged
        try:
            patch = store.exact_patch(trees.base, trees.solution).decode()
            test_patch = store.exact_patch(trees.solution, merged).decode()
        except UnicodeDecodeError as error:
            # git has no binary form for a link.
            message = f"{task.id} changes a link whose target is not UTF-8, which JSON cannot hold."
            raise InputError(message, "Use --format harbor, or retire the task.") from error
    instance = {
        "repo": release.entry(task.id).repository,
        "instance_id": task.id,
        "base_commit": task.origin.base,
        "patch": patch,
        "test_patch": test_patch,
        "problem_statement": task.description.text,
        "hints_text": "",
        "created_at": task.origin.merged_at.isoformat(),
        "version": version,
        "FAIL_TO_PASS": json.dumps([*(case.id for case in task.cases.new), *gained]),
        "PASS_TO_PASS": json.dumps([*task.regression_ids, *kept]),
        "environment_setup_commit": task.origin.commit,
        # The harness would score console lines, so it gets nothing to run or parse.
        "image": "",
        "log_parser": "",
        "eval_type": "pass_and_fail",
        "eval_script": source.machine.data.render(
            "task_templates/swebench/eval.sh.j2", version=version
        ),
    }
    # As ASCII, since SWE-bench's loader also splits lines at Unicode's separators.
    return f"{json.dumps(instance)}\n".encode()
