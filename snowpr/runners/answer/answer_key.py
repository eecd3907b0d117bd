"""grounds.toml, the answer key of a task whose submission is a document. Agents never see it."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat

from snowpr.config.suites import RelativePath
from snowpr.languages.phrases import require_words
from snowpr.records.base import Record
from snowpr.storage.toml_file import TomlFile

FILE = "grounds.toml"

Phrases = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    AfterValidator(require_words),
]


class Figure(Record):
    """A number that an answer must state, or may state if it is not `required`."""

    value: FiniteFloat
    within: float = Field(default=0, ge=0)
    required: bool = True

    def fits(self, number: float) -> bool:
        return abs(number - self.value) <= self.within + 1e-9


class AnswerKey(Record):
    """What an answer must state, and the limits that it must keep to."""

    answer: RelativePath = "ANSWER.md"
    most_words: int = Field(default=2000, ge=1, le=50_000)
    """Without a limit, an answer could state every fact that there is."""
    least_files: int = Field(default=1, ge=0)
    given: tuple[str, ...] = ()
    """Names and paths that may be cited, though the repository lacks them."""
    facts: dict[str, Phrases] = {}
    figures: dict[str, Figure] = {}


def read_answer_key(name: str, text: str) -> AnswerKey:
    file = TomlFile(name, text)
    answer_key = file.record(AnswerKey, file.read())
    if not (answer_key.facts or any(figure.required for figure in answer_key.figures.values())):
        raise file.fault(["facts"], "it needs a fact or a figure, or any answer would pass")
    return answer_key
