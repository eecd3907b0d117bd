"""The workspace in which an agent compares blind solutions with the real fix, and what it leaves.

It starts from the merged tree. One folder holds each other version as a patch, a script that runs
a command under any of them, and the list in which the agent reports its tests.
"""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.hardened import with_files
from snowpr.hardening.reading import ground_fault
from snowpr.hardening.trying import Proposal
from snowpr.kinds import kind_of
from snowpr.llm.messages import LlmSchema
from snowpr.llm.prompts import Prompt
from snowpr.records.hardening import Refusal
from snowpr.records.proof import Ground
from snowpr.records.task import Task, Trees
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from snowpr.storage.files import first_validation_error

FOLDER = "snowpr-hardening"
_REPORT = f"{FOLDER}/tests.json"
MOST_TESTS = 8


class ReportedTest(LlmSchema):
    files: list[str]
    summary: str
    ground: Literal["description", "base", "oracle"]
    quote: str = ""


def workspace_task(store: Store, data: DataFiles, task: Task, solutions: Mapping[str, str]) -> Task:
    """Returns a task whose base is the agent's workspace. `solutions` are trees, by name."""
    earlier = [test.files for test in task.hardened_tests if not test.is_bonus]
    start = with_files(store, task, earlier).trees.merged
    combiner = TreeCombiner(store, task.sides, runner_named(task.runner, data))
    patches = {
        f"{FOLDER}/{name}.patch": store.exact_patch(start, combiner.inject(tree, start))
        for name, tree in {"base": task.trees.base, **solutions}.items()
    }
    texts = {
        f"{FOLDER}/instruction.md": kind_of(task).instruction(task, data),
        f"{FOLDER}/with.sh": data.text("task_templates/hardening/with.sh"),
        _REPORT: "[]\n",
    }
    files = patches | {path: text.encode(errors="replace") for path, text in texts.items()}
    tree = store.with_files(start, files)
    return task.replace(trees=Trees(base=tree, solution=tree, merged=tree))


def instruction(data: DataFiles, task: Task, solutions: Mapping[str, str]) -> str:
    hardening = task.hardening
    return Prompt(data, "hardener").render(
        "user",
        folder=FOLDER,
        description=task.description.text,
        solutions=[*solutions],
        own_tests=sorted({case.source.path for case in task.cases.new}),
        known="\n".join(test.summary for test in task.hardened_tests),
        refused="\n".join(
            f"{refusal.summary} {refusal.reason}"
            for refusal in (hardening.refusals if hardening else ())
            if refusal.origin == "solution"
        ),
        most=MOST_TESTS,
    )


def proposals(store: Store, task: Task, tree: str, agent: str) -> Iterator[Proposal | Refusal]:
    """Yields the tests that the agent reports in the tree that it left."""
    left = store.tree(tree)
    try:
        entries = TypeAdapter(list[object]).validate_json(left.text(_REPORT))
    except ValidationError:
        yield Refusal(
            origin="solution", source=agent, summary=_REPORT, reason="It is no JSON list."
        )
        return
    for number, entry in enumerate(entries):
        try:
            test = ReportedTest.model_validate(entry)
        except ValidationError as error:
            name, fault = f"Entry {number + 1}", f"It is wrong at {first_validation_error(error)}."
            yield Refusal(origin="solution", source=agent, summary=name, reason=fault)
            continue
        paths = [path.removeprefix("./") for path in test.files]
        files = {path: left.text(path) for path in paths if path in left}
        ground = Ground(source=test.ground, quote=test.quote.strip())
        proposal = Proposal("solution", agent, " ".join(test.summary.split()), files, ground)
        if number >= MOST_TESTS:
            yield proposal.refused(f"It is past the limit of {MOST_TESTS} tests a round.")
        elif not files or len(files) < len(set(paths)):
            yield proposal.refused("A file that it names was not written.")
        elif ground_fault(ground, files, task):
            yield proposal.refused(f"The quote for its ground cannot be found: {ground.quote!r}.")
        else:
            yield proposal
