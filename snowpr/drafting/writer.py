"""Has a model write a task's description, and revise it until the text checks pass."""

from snowpr.benchmark import Benchmark
from snowpr.checks import TEXT_CHECKS
from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.context import TextCheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.drafting.description import write_description
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model, UnusableReply
from snowpr.prompt_context.change import context_of_task
from snowpr.records.demands import Demands
from snowpr.records.review import Description, WriterResult
from snowpr.records.task import Task

_MAX_LENGTH = 8000
# The rest of the room is for a draft, and for what is wrong with it.
_OPENING_SHARE = 0.75
_MAX_HINTS = 20
_MAX_HINT_LENGTH = 200


class Draft(LlmSchema):
    title: str
    text: str

    @property
    def prose(self) -> str:
        return f"# {' '.join(self.title.lstrip('# ').split())}\n\n{self.text.strip()}"


def inputs(model: Model, task: Task) -> str:
    """Returns a digest of all that the writer's result depends on."""
    return model.digest(task.trees, task.origin, [case.source for case in task.cases.new])


def write(
    benchmark: Benchmark, model: Model, task: Task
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

    def work(conversation: Conversation) -> tuple[WriterResult, str]:
        change_context.open(
            conversation, int(conversation.room * _OPENING_SHARE), **_hints(demands)
        )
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


def _hints(demands: Demands) -> dict[str, str]:
    """Returns what the hidden tests demand, as the values of the writer's prompt."""
    expected = [value[:_MAX_HINT_LENGTH] for value in (*demands.errors, *demands.expected)]
    return {
        "names": "\n".join(dict.fromkeys(name.word for name in demands.names)),
        "wording": "\n".join(demands.wording),
        "expected": "\n".join(expected[:_MAX_HINTS]),
    }


def _require_usable(draft: Draft) -> Draft:
    if not (draft.title.strip("# \n") and draft.text.strip()):
        raise UnusableReply("Its title or its text is empty.")
    if len(draft.prose) > _MAX_LENGTH:
        raise UnusableReply(f"It has more than {_MAX_LENGTH} characters.")
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in draft.prose):
        raise UnusableReply("It holds an escape that is no character.")
    return draft
