"""Reads what a commit message says about the PR that it merged."""

import re
from dataclasses import dataclass, field

from snowpr.forges import MessageForm
from snowpr.forges.registry import FORGES
from snowpr.records.base import Record
from snowpr.storage.data import DataFiles


@dataclass(frozen=True)
class Message:
    """A commit message, split into the PR's number, title and text."""

    pr: int | None
    title: str
    """Empty if the message is boilerplate."""
    text: str
    is_certain: bool = field(default=True, compare=False)
    """False if the number might be an issue's."""


class MessageRules(Record):
    """The contents of mining/forges.toml, which explains each key."""

    branch_merges: tuple[re.Pattern[str], ...]
    syncs: tuple[re.Pattern[str], ...]
    boilerplate: tuple[re.Pattern[str], ...]
    trailers: tuple[re.Pattern[str], ...]
    committers: tuple[str, ...]
    messages: tuple[MessageForm, ...]

    @classmethod
    def load(cls, data: DataFiles) -> "MessageRules":
        return data.record("mining/forges.toml", cls)


class MessageReader:
    """Reads messages by the forms of all installed forges, and by those in mining/forges.toml."""

    def __init__(self, data: DataFiles) -> None:
        self._rules = MessageRules.load(data)
        self.forge_committers = self._rules.committers
        listed = self._rules.messages
        by_forge = FORGES.ask_all(lambda forge: [*forge.message_forms(data)]).values()
        self.plugin_forms = [form for forms in by_forge for form in forms if form not in listed]
        # The file keeps its own order. It ends in a catch-all, so a certain form goes before it.
        self._forms = [
            *(form for form in self.plugin_forms if form.certain),
            *listed,
            *(form for form in self.plugin_forms if not form.certain),
        ]

    def read(self, message: str) -> Message:
        message = message.replace("\r\n", "\n").strip()
        for form in self._forms:
            if match := form.pattern.match(message):
                parts = match.groupdict("")
                title, text = parts.get("title", ""), parts.get("text", "")
                pr = int(parts["pr"]) if parts.get("pr") else None
                return Message(pr, title.strip(), text.strip("\n"), form.certain)
        subject, _, text = message.partition("\n")
        trailers = (match for pattern in self._rules.trailers if (match := pattern.search(text)))
        pr = next((int(match["pr"]) for match in trailers), None)
        if any(pattern.search(subject) for pattern in self._rules.boilerplate):
            # git lists the inner commits or the conflicts under such a subject.
            return Message(pr, "", "")
        return Message(pr, subject.strip(), text.strip("\n"))

    def merges_a_branch(self, message: str) -> bool:
        """Tells whether a merge brings a whole branch, rather than one piece of work."""
        subjects = (message.partition("\n")[0], self.read(message).title)
        patterns = self._rules.branch_merges
        return any(pattern.search(subject) for pattern in patterns for subject in subjects)

    def is_a_sync(self, message: str) -> bool:
        """Tells whether a merge brings direct pushes, as after `git pull`."""
        return any(pattern.search(message.partition("\n")[0]) for pattern in self._rules.syncs)
