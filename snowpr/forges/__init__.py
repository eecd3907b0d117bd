"""What a commit message says about the PR that it merged."""

import re
from dataclasses import dataclass, field

from snowpr.records.base import Record
from snowpr.storage.data import Data


@dataclass(frozen=True)
class Message:
    pr: int | None
    title: str
    """Empty where the message is boilerplate."""
    text: str
    is_certain: bool = field(default=True, compare=False)
    """False where the number might be an issue's."""


class Shape(Record):
    forge: str
    pattern: re.Pattern[str]
    certain: bool = True


class Forges(Record):
    branch_merges: tuple[re.Pattern[str], ...]
    syncs: tuple[re.Pattern[str], ...]
    boilerplate: tuple[re.Pattern[str], ...]
    trailers: tuple[re.Pattern[str], ...]
    committers: tuple[str, ...]
    messages: tuple[Shape, ...]

    @classmethod
    def load(cls, data: Data) -> "Forges":
        return data.record("mining/forges.toml", cls)

    def read(self, message: str) -> Message:
        message = message.replace("\r\n", "\n").strip()
        for shape in self.messages:
            if match := shape.pattern.match(message):
                parts = match.groupdict("")
                title, text = parts.get("title", ""), parts.get("text", "")
                pr = int(parts["pr"]) if parts.get("pr") else None
                return Message(pr, title.strip(), text.strip("\n"), shape.certain)
        subject, _, text = message.partition("\n")
        found = (match for pattern in self.trailers if (match := pattern.search(text)))
        pr = next((int(match["pr"]) for match in found), None)
        if any(pattern.search(subject) for pattern in self.boilerplate):
            # git lists the inner commits or the conflicts under such a subject.
            return Message(pr, "", "")
        return Message(pr, subject.strip(), text.strip("\n"))

    def merges_a_branch(self, message: str) -> bool:
        subjects = (message.partition("\n")[0], self.read(message).title)
        return any(pattern.search(text) for pattern in self.branch_merges for text in subjects)

    def is_a_sync(self, message: str) -> bool:
        return any(pattern.search(message.partition("\n")[0]) for pattern in self.syncs)
