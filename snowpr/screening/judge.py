"""The judge, which sees a candidate's diff and tests in one request."""

import re
from functools import partial

from pydantic import Field

from snowpr.config import Config
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model, UnusableReply
from snowpr.llm.prompts import INVISIBLE
from snowpr.prompt_context.change import ChangeContext
from snowpr.prompt_context.excerpt import Excerpt
from snowpr.records.change import Change
from snowpr.records.opinion import (
    UNFAIR_SCORE,
    Difficulty,
    Gap,
    Judgement,
    JudgeObjection,
    ObjectionKind,
)

# A shorter quote is in any diff.
_LEAST_QUOTE = 8
_LAYOUT = re.compile(rf"^[-+]+|[^\S\n]+|\n|{INVISIBLE}", re.M)
_QUOTES_A_LINE = "quotes a whole line of the fix or the tests, letter for letter"


class Quoted(LlmSchema):
    fault: ObjectionKind
    quote: str
    why: str


class QuotedGap(LlmSchema):
    quote: str
    missing: str


class Answer(LlmSchema):
    # It comes first, so that a model has thought before it scores.
    reasoning: str
    objections: list[Quoted] = Field(max_length=5)
    hardness: int = Field(ge=1, le=5)
    gradeability: int = Field(ge=1, le=5)
    difficulty: Difficulty
    # A team's own prompt may not ask for these.
    gaps: list[QuotedGap] = Field(default=[], max_length=5)
    clarity: int | None = Field(default=None, ge=1, le=5)
    tolerance: int | None = Field(default=None, ge=1, le=5)


def inputs(model: Model, config: Config, change: Change) -> str:
    """Returns a digest of all that an opinion of this change depends on."""
    origin = change.origin
    texts = (origin.title, origin.text, origin.issues)
    return model.digest(origin.commit, origin.base, texts, config.paths, sorted(config.services))


def judge(model: Model, config: Config, change: Change, change_context: ChangeContext) -> Judgement:
    def work(conversation: Conversation) -> Judgement:
        shown = change_context.open(
            conversation, conversation.room, services=sorted(config.services)
        )
        answer = conversation.ask(Answer, partial(_with_true_quotes, shown=shown))
        return Judgement(
            verdict="reject" if answer.objections else "pass",
            hardness=answer.hardness,
            gradeability=answer.gradeability,
            difficulty=answer.difficulty,
            reasoning=answer.reasoning.strip(),
            objections=tuple(JudgeObjection(**vars(quoted)) for quoted in answer.objections),
            provenance=conversation.provenance(inputs(model, config, change)),
            clarity=answer.clarity,
            tolerance=answer.tolerance,
            gaps=tuple(Gap(**vars(gap)) for gap in answer.gaps),
        )

    return model.converse(work)


def _with_true_quotes(answer: Answer, shown: Excerpt) -> Answer:
    """Drops the objections and gaps whose quote is not in the diff: the model made them up."""
    material = _LAYOUT.sub("", "".join(file.hunks for file in shown.files))

    def is_genuine(claim: Quoted | QuotedGap) -> bool:
        return len(quote := _LAYOUT.sub("", claim.quote)) >= _LEAST_QUOTE and quote in material

    objections, gaps = (list(filter(is_genuine, one)) for one in (answer.objections, answer.gaps))
    if answer.objections and not objections:
        raise UnusableReply(f"No objection {_QUOTES_A_LINE}.")
    if answer.tolerance and answer.tolerance <= UNFAIR_SCORE and not gaps:
        raise UnusableReply(f"So low a tolerance needs a gap that {_QUOTES_A_LINE}.")
    return answer.model_copy(update={"objections": objections, "gaps": gaps})
