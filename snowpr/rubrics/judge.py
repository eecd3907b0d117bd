"""The detector that asks a model. It accepts a yes only with a quote from the added lines."""

import re
from dataclasses import dataclass
from functools import partial

from snowpr.errors import NoAnswer
from snowpr.llm.messages import LlmSchema, Message, size_of_messages
from snowpr.llm.model import Conversation, Model, UnusableReply
from snowpr.llm.prompts import INVISIBLE
from snowpr.records.rubric import Concern, Example, Mark
from snowpr.records.task import Task
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.submission import Submission

_FORMATTING = re.compile(rf"(?m)^\+|\s|{INVISIBLE}")
_MIN_QUOTE_LENGTH = 8


class Answer(LlmSchema):
    reasoning: str
    quote: str
    met: bool


@dataclass(frozen=True)
class RubricJudge:
    """Marks a concern by its rubric. With `examples`, it keeps each question for calibration."""

    model: Model
    task: Task
    examples: Examples | None = None

    def __call__(self, concern: Concern, submission: Submission, mark: Mark) -> Mark:
        mark = mark.replace(model=str(self.model.settings.model), judge=self.model.digest())
        try:
            answer = self.model.converse(partial(self._ask, concern, submission))
        except NoAnswer as error:
            return mark.replace(why=str(error))
        if self.examples:
            example = Example(
                asked="concern",
                task=self.task.id,
                question=concern.question,
                description=self.examples.store_text(self.task.description.text),
                shown=(self.examples.store_text(submission.text),),
                concern=mark.digest,
                answer="met" if answer.met else "unmet",
                model=mark.model,
                judge=mark.judge,
            )
            self.examples.put(example)
        evidence = answer.quote if answer.met else ""
        return mark.replace(met=answer.met, evidence=evidence, why=answer.reasoning)

    def _ask(self, concern: Concern, submission: Submission, conversation: Conversation) -> Answer:
        description = self.task.description.text
        send_prompt(
            conversation, description=description, submission=submission.text, concern=concern
        )
        return conversation.ask(Answer, partial(_require_real_quote, submission))


def send_prompt(conversation: Conversation, **values: object) -> None:
    """Adds the judge's prompt, whole or not at all: what was cut might have decided the answer."""
    conversation.messages.append(
        Message(role="system", text=conversation.model.prompt.render("system"))
    )
    conversation.say("user", **values)
    if size_of_messages(conversation.messages) > conversation.room:
        remedy = "Serve it with more, or give the concern `files`."
        raise NoAnswer("It does not fit the judge's context.", remedy)


def _require_real_quote(submission: Submission, answer: Answer) -> Answer:
    lines = [_FORMATTING.sub("", line) for line in answer.quote.splitlines()]
    added = _FORMATTING.sub("", "\n".join(f" {file.added}" for file in submission.files))
    is_shown = "".join(lines) in _FORMATTING.sub("", submission.text)
    if answer.met and not (
        is_shown and any(len(line) >= _MIN_QUOTE_LENGTH and line in added for line in lines)
    ):
        raise UnusableReply("Its quote is not a new line of the submission, letter for letter.")
    return answer
