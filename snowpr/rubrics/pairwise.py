"""The judge that says which of two submissions is better.

Models favour the first or the second position, so each pair is asked in both orders.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model
from snowpr.records.rubric import Aspect, Example
from snowpr.records.task import Task
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.judge import send_prompt

_LEAD = {"first": 1, "second": -1, "tie": 0}
# The names to hide. A shorter or plainer one, such as `direct`, is an ordinary word as well.
_IDENTIFYING = re.compile(
    r"(?=.{4}).*[\d./_-].*|claude|sonnet|codex|gemini|qwen|deepseek|mistral|anthropic|openai", re.I
)
_SIGNATURE = re.compile(r"(?im)^[+ ]? ?[^\w\n]*+(co-authored-by:|generated (with|by)\b).*$")


class Choice(LlmSchema):
    reasoning: str
    better: Literal["first", "second", "tie"]


@dataclass(frozen=True)
class PairwiseResult:
    lead: int
    """1 if the first is better, -1 if the second is, and 0 for a tie."""
    is_split: bool = False
    """The two orders gave different answers, which makes it a tie."""


def anonymize(text: str, names: Iterable[str]) -> str:
    """Removes signatures, and the names of both agents and of their models."""
    words = {word for name in names for word in (name, *re.split(r"[/-]", name))}
    hidden = (
        word for word in words if _IDENTIFYING.fullmatch(word) and re.search("[a-zA-Z]", word)
    )
    patterns = map(re.escape, sorted(hidden, key=len, reverse=True))
    return re.sub(
        rf"(?i)\b(?:{'|'.join([*patterns, '(?!)'])})\b", "[name]", _SIGNATURE.sub("", text)
    )


@dataclass(frozen=True)
class PairwiseJudge:
    model: Model
    aspect: Aspect
    question: str
    examples: Examples

    @property
    def digest(self) -> str:
        return self.model.digest(self.question)

    def compare(self, task: Task, ours: str, theirs: str) -> PairwiseResult:
        """Judges the pair in both orders. Raises `NoAnswer` unless both get an answer."""
        if ours == theirs:
            return PairwiseResult(0)
        # Sorted by digest, so that neither a judge nor a reviewer can tell whose is whose.
        keys = {text: self.examples.store_text(text) for text in (ours, theirs)}
        pair = sorted(keys, key=keys.__getitem__)
        forward, backward = (
            self.model.converse(partial(self._ask, task, order)) for order in (pair, pair[::-1])
        )
        lead = forward if forward == -backward else 0
        example = Example(
            asked=self.aspect,
            task=task.id,
            question=self.question,
            description=self.examples.store_text(task.description.text),
            shown=tuple(keys[text] for text in pair),
            answer=next(word for word, value in _LEAD.items() if value == lead),
            model=str(self.model.settings.model),
            judge=self.digest,
        )
        self.examples.put(example)
        return PairwiseResult(lead if pair[0] == ours else -lead, is_split=forward != -backward)

    def _ask(self, task: Task, pair: Sequence[str], conversation: Conversation) -> int:
        shown = {"first": pair[0], "second": pair[1], "question": self.question}
        send_prompt(conversation, description=task.description.text, **shown)
        return _LEAD[conversation.ask(Choice).better]
