"""Has a model write a task's description, and revise it until the text checks pass.

The main description is the ticket that came before the fix. The variant `specification` also
spells out every edge case that is tested.
"""

from collections.abc import Sequence

from snowpr.benchmark import Benchmark
from snowpr.checks import TEXT_CHECKS, with_description
from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.context import TextCheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.config.llm import Writer
from snowpr.drafting.description import write_description
from snowpr.languages.wording import as_inline_code
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model, UnusableReply
from snowpr.prompt_context.change import context_of_task
from snowpr.prompt_context.fitting import fitted
from snowpr.records.demands import Demands
from snowpr.records.opinion import Gap
from snowpr.records.review import MAIN, Description, Variant, WriterResult
from snowpr.records.task import Task

SPECIFICATION = "specification"
PROMPT_VALUES = (
    "names",
    "options",
    "wording",
    "expected",
    "gaps",
    "on_base",
    "words",
    "is_specification",
)
"""What the writer's prompt is given beside the change."""

_MAX_LENGTH = 8000
_MAX_SYMPTOM_LENGTH = 1000
# The rest of the room is for a draft, and for what is wrong with it.
_OPENING_SHARE = 0.75
# The words of a ticket, for a fix of up to so many changed lines.
_WORDS_BY_LINES = {15: 70, 60: 110, 400: 150}
_MOST_WORDS = 250
# Each name or message beyond the first few needs a clause of its own.
_FREE_DEMANDS, _WORDS_PER_DEMAND = 3, 12


class Draft(LlmSchema):
    title: str
    text: str

    @property
    def prose(self) -> str:
        return f"# {' '.join(self.title.lstrip('# ').split())}\n\n{self.text.strip()}"


def inputs(model: Model, task: Task) -> str:
    """Returns a digest of all that the writer's result depends on."""
    return model.digest(task.trees, task.origin, [case.source for case in task.cases.new])


def variants(settings: Writer) -> list[str]:
    """Returns the names of the descriptions that the config has the writer write."""
    return [MAIN, SPECIFICATION] if settings.specification else [MAIN]


def result_of(task: Task, variant: str) -> WriterResult | None:
    return task.written if variant == MAIN else task.specified


def with_result(
    task: Task,
    variant: str,
    writing: WriterResult,
    description: Description | None,
    settings: CheckSettings,
) -> Task:
    """Returns the task with what `write` gave, and with its text checks run again."""
    if variant == MAIN:
        task = task.replace(written=writing)
        return with_description(task, description or task.description, settings)
    written = {variant: Variant(description=description)} if description else {}
    task = task.replace(specified=writing, variants=task.variants | written)
    return with_description(task, task.description, settings)


def write(
    benchmark: Benchmark, model: Model, task: Task, variant: str = MAIN
) -> tuple[WriterResult, Description | None]:
    """Returns how the writing went, and the description, or None if every draft failed a check."""
    store, settings = benchmark.store, CheckSettings.load(benchmark.data)
    layout = benchmark.layout_of(task)
    demands = FixAnalysis.of(task, store, layout, benchmark.data).demands(
        settings.names_symbols.mocking
    )
    # The template lists modules and targets. What a name or a message is for, only prose can say.
    names = tuple(name for name in demands.names if name.kind in ("symbol", "parameter"))
    demands, change_context = demands.replace(names=names), context_of_task(benchmark, task)
    judgement = benchmark.judgements.get(task.id)

    def work(conversation: Conversation) -> tuple[WriterResult, str]:
        room = int(conversation.room * _OPENING_SHARE)
        values = prompt_values(task, demands, variant, room, judgement.gaps if judgement else ())
        change_context.open(conversation, room, **values)
        opening, earlier = list(conversation.messages), list[str]()
        for number in range(1, benchmark.config.llm.writer.revisions + 2):
            prose = conversation.ask(Draft, _require_usable).prose
            results = (
                check(TextCheckContext(prose, demands, settings)) for check in TEXT_CHECKS.values()
            )
            faults = tuple(result.detail for result in results if result.status == "fail")
            if not faults:
                break
            conversation.messages = [*opening, conversation.messages[-1]]
            earlier = [fault for fault in earlier if fault not in faults]
            conversation.say(
                "revise", number=number, faults="\n".join(faults), earlier="\n".join(earlier)
            )
            earlier += faults
        provenance = conversation.provenance(inputs(model, task))
        return WriterResult(provenance=provenance, drafts=number, faults=faults), prose

    writing, prose = model.converse(work)
    if writing.faults:
        return writing, None
    text = write_description(task, store, layout, benchmark.data, prose)
    provenance = writing.provenance
    return writing, Description(
        text=text, author="model", name=provenance.model, provenance=provenance
    )


def prompt_values(
    task: Task, demands: Demands, variant: str, room: int, gaps: Sequence[Gap] = ()
) -> dict[str, object]:
    """Returns the `PROMPT_VALUES`. What the text checks require is never cut to fit the room."""
    names = list(dict.fromkeys(name.word for name in demands.names))
    expected = [as_inline_code(value) for value in (*demands.errors, *demands.expected)]
    lines = task.size.added_lines + task.size.removed_lines
    words = next((words for most, words in _WORDS_BY_LINES.items() if lines <= most), _MOST_WORDS)
    demanded = len(names) + len(demands.loose_names) + len(demands.wording)
    return {
        "names": "\n".join(names),
        "options": fitted(demands.loose_names, room // 16),
        "wording": "\n".join(map(as_inline_code, demands.wording)),
        "expected": fitted(expected, room // 16),
        "gaps": fitted([gap.missing for gap in gaps], room // 16),
        "on_base": _output_on_base(task, room // 8),
        "words": words + _WORDS_PER_DEMAND * max(demanded - _FREE_DEMANDS, 0),
        "is_specification": variant == SPECIFICATION,
    }


def _output_on_base(task: Task, length: int) -> str:
    """Returns how the new cases failed on the base or, with none that ran, the end of the log."""
    new = {case.id for case in task.cases.new}
    said = [f"{case.id}: {case.message}" for case in task.cases.symptoms if case.id in new]
    if said:
        return fitted(said, length, _MAX_SYMPTOM_LENGTH, total=len(new))
    result = task.checks.results.get("empty-fails") if task.checks else None
    log = result.log.strip() if result else ""
    return log and f"[The end of the log]\n{log[max(len(log) - length, 0) :]}"


def _require_usable(draft: Draft) -> Draft:
    if not (draft.title.strip("# \n") and draft.text.strip()):
        raise UnusableReply("Its title or its text is empty.")
    if len(draft.prose) > _MAX_LENGTH:
        raise UnusableReply(f"It has more than {_MAX_LENGTH} characters.")
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in draft.prose):
        raise UnusableReply("It holds an escape that is no character.")
    return draft
