"""Which of two submissions is better. Judges favour a place, so each pair is asked both ways."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from snowpr.llm.messages import Form
from snowpr.llm.model import Model, Talk
from snowpr.records.rubric import Aspect, Example
from snowpr.records.task import Task
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.judge import present

_LEAD = {"first": 1, "second": -1, "tie": 0}
# A shorter or plainer name, such as `direct`, is a word of the text as well.
_TELLING = re.compile(
    r"(?=.{4}).*[\d./_-].*|claude|sonnet|codex|gemini|qwen|deepseek|mistral|anthropic|openai", re.I
)
_SIGNATURE = re.compile(r"(?im)^[+ ]? ?[^\w\n]*+(co-authored-by:|generated (with|by)\b).*$")


class Choice(Form):
    reasoning: str
    better: Literal["first", "second", "tie"]


@dataclass(frozen=True)
class PairwiseResult:
    lead: int
    """1 if the first is better, -1 if the second is, and 0 for a tie."""
    is_split: bool = False
    """The two orders gave different answers, which makes it a tie."""


def blinded(text: str, names: Iterable[str]) -> str:
    """Without signatures, and the names of either contestant and of its models."""
    words = {x for one in names for x in (one, *re.split(r"[/-]", one)) if _TELLING.fullmatch(x)}
    named = (re.escape(x) for x in sorted(words, key=len, reverse=True) if re.search("[a-zA-Z]", x))
    return re.sub(rf"(?i)\b(?:{'|'.join([*named, '(?!)'])})\b", "[name]", _SIGNATURE.sub("", text))


@dataclass(frozen=True)
class PairwiseJudge:
    model: Model
    aspect: Aspect
    question: str
    examples: Examples

    @property
    def digest(self) -> str:
        return self.model.digest(self.question)

    def bout(self, task: Task, ours: str, theirs: str) -> PairwiseResult:
        """Raises `NoAnswer` unless both orders get one."""
        if ours == theirs:
            return PairwiseResult(0)
        # By their digests, so that neither a judge nor a reviewer can tell whose is whose.
        keys = {text: self.examples.keep(text) for text in (ours, theirs)}
        pair = sorted(keys, key=keys.__getitem__)
        there, back = (self.model.consult(partial(self._ask, task, x)) for x in (pair, pair[::-1]))
        lead = there if there == -back else 0
        example = Example(
            asked=self.aspect,
            task=task.id,
            question=self.question,
            description=self.examples.keep(task.description.text),
            shown=tuple(keys[one] for one in pair),
            answer=next(word for word, value in _LEAD.items() if value == lead),
            model=str(self.model.settings.model),
            judge=self.digest,
        )
        self.examples.put(example)
        return PairwiseResult(lead if pair[0] == ours else -lead, is_split=there != -back)

    def _ask(self, task: Task, pair: Sequence[str], talk: Talk) -> int:
        shown = {"first": pair[0], "second": pair[1], "question": self.question}
        present(talk, description=task.description.text, **shown)
        return _LEAD[talk.ask(Choice).better]
