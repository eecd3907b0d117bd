"""The detector that asks a model. It believes a yes only with a quote from what was added."""

import re
from dataclasses import dataclass
from functools import partial

from snowpr.errors import NoAnswer
from snowpr.llm.messages import Form, Message, size_of
from snowpr.llm.model import Model, Talk, Unusable
from snowpr.llm.prompts import INVISIBLE
from snowpr.records.rubric import Concern, Example, Mark
from snowpr.records.task import Task
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.submission import Submission

_LAYOUT = re.compile(rf"(?m)^\+|\s|{INVISIBLE}")
_LEAST_QUOTE = 8


class Answer(Form):
    reasoning: str
    quote: str
    met: bool


@dataclass(frozen=True)
class RubricJudge:
    model: Model
    task: Task
    examples: Examples | None = None

    def __call__(self, concern: Concern, submission: Submission, mark: Mark) -> Mark:
        mark = mark.replace(model=str(self.model.settings.model), judge=self.model.digest())
        try:
            said = self.model.consult(partial(self._ask, concern, submission))
        except NoAnswer as error:
            return mark.replace(why=str(error))
        if self.examples:
            example = Example(
                asked="concern",
                task=self.task.id,
                question=concern.question,
                description=self.examples.keep(self.task.description.text),
                shown=(self.examples.keep(submission.text),),
                concern=mark.digest,
                answer="met" if said.met else "unmet",
                model=mark.model,
                judge=mark.judge,
            )
            self.examples.put(example)
        return mark.replace(met=said.met, evidence=said.quote * said.met, why=said.reasoning)

    def _ask(self, concern: Concern, submission: Submission, talk: Talk) -> Answer:
        description = self.task.description.text
        present(talk, description=description, submission=submission.text, concern=concern)
        return talk.ask(Answer, partial(_with_true_quote, submission))


def present(talk: Talk, **values: object) -> None:
    """Whole or not at all, since what was cut might have decided it."""
    talk.messages.append(Message(role="system", text=talk.model.prompt.render("system")))
    talk.say("user", **values)
    if size_of(talk.messages) > talk.room:
        remedy = "Serve it with more, or give the concern `files`."
        raise NoAnswer("It does not fit the judge's context.", remedy)


def _with_true_quote(submission: Submission, answer: Answer) -> Answer:
    lines = [_LAYOUT.sub("", one) for one in answer.quote.splitlines()]
    added = _LAYOUT.sub("", "\n".join(f" {one.added}" for one in submission.files))
    is_shown = "".join(lines) in _LAYOUT.sub("", submission.text)
    if answer.met and not (is_shown and any(len(x) >= _LEAST_QUOTE and x in added for x in lines)):
        raise Unusable("Its quote is not a new line of the submission, letter for letter.")
    return answer
