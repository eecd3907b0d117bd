"""A description by a model, revised until the text checks pass."""

from snowpr.benchmark import Benchmark
from snowpr.checks import TEXT_CHECKS
from snowpr.checks.settings import CheckSettings
from snowpr.checks.study import Study
from snowpr.checks.subject import Text
from snowpr.drafting.description import write_description
from snowpr.llm.messages import Form
from snowpr.llm.model import Model, Talk, Unusable
from snowpr.prompt_context.change import of_task
from snowpr.records.demands import Demands
from snowpr.records.review import Description, Writing
from snowpr.records.task import Task

_LONGEST = 8000
# The rest of the room is for a draft, and for what is wrong with it.
_OPENING_SHARE = 0.75
_MOST_HINTS = 20
_LONGEST_HINT = 200


class Draft(Form):
    title: str
    text: str

    @property
    def prose(self) -> str:
        return f"# {' '.join(self.title.lstrip('# ').split())}\n\n{self.text.strip()}"


def inputs(model: Model, task: Task) -> str:
    return model.digest(task.trees, task.origin, [case.source for case in task.cases.new])


def write(benchmark: Benchmark, model: Model, task: Task) -> tuple[Writing, Description | None]:
    """No description if every draft failed a check."""
    store, settings = benchmark.store, CheckSettings.load(benchmark.data)
    layout = benchmark.layout_of(task)
    demands = Study.of(task, store, layout).demands(settings.names_symbols.mocking)
    # The template lists modules and targets. What a name or a message is for, only prose can say.
    names = tuple(one for one in demands.names if one.kind in ("symbol", "parameter"))
    demands, change_context = demands.replace(names=names), of_task(benchmark, task)

    def work(talk: Talk) -> tuple[Writing, str]:
        change_context.open(talk, int(talk.room * _OPENING_SHARE), **_hints(demands))
        opening, earlier = list(talk.messages), list[str]()
        for number in range(1, benchmark.config.llm.writer.revisions + 2):
            prose = talk.ask(Draft, _sensible).prose
            results = (check(Text(prose, demands, settings)) for check in TEXT_CHECKS.values())
            faults = tuple(one.detail for one in results if one.status == "fail")
            if not faults:
                break
            talk.messages = [*opening, talk.messages[-1]]
            earlier = [one for one in earlier if one not in faults]
            talk.say("revise", number=number, faults="\n".join(faults), earlier="\n".join(earlier))
            earlier += faults
        provenance = talk.provenance(inputs(model, task))
        return Writing(provenance=provenance, drafts=number, faults=faults), prose

    writing, prose = model.consult(work)
    if writing.faults:
        return writing, None
    text, by = write_description(task, store, layout, benchmark.data, prose), writing.provenance
    return writing, Description(text=text, author="model", name=by.model, provenance=by)


def _hints(demands: Demands) -> dict[str, str]:
    expected = [one[:_LONGEST_HINT] for one in (*demands.errors, *demands.expected)]
    return {
        "names": "\n".join(dict.fromkeys(one.word for one in demands.names)),
        "wording": "\n".join(demands.wording),
        "expected": "\n".join(expected[:_MOST_HINTS]),
    }


def _sensible(draft: Draft) -> Draft:
    if not (draft.title.strip("# \n") and draft.text.strip()):
        raise Unusable("Its title or its text is empty.")
    if len(draft.prose) > _LONGEST:
        raise Unusable(f"It has more than {_LONGEST} characters.")
    if any(one == "\0" or "\ud800" <= one <= "\udfff" for one in draft.prose):
        raise Unusable("It holds an escape that is no character.")
    return draft
