"""What the judges were asked, and what reviewers answered to the same."""

from collections import Counter
from collections.abc import Container

from snowpr.benchmark.shelves import OpinionShelf
from snowpr.errors import InputError
from snowpr.records.base import Decider, digest, now
from snowpr.records.rubric import Example, Label
from snowpr.storage import Home
from snowpr.storage.files import write_atomically


class Examples:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.asked = OpinionShelf(home.examples, Example)
        self.labels = OpinionShelf(home.labels, Label)

    def put(self, example: Example) -> None:
        self.asked.put(example.key, example)

    def keep(self, text: str) -> str:
        """Many examples share a text."""
        if not (path := self._home.example_text(key := digest(text)[:20])).exists():
            write_atomically(path, text.encode(errors="replace"))
        return key

    def text(self, key: str) -> str:
        return self._home.example_text(key).read_text(encoding="utf-8")

    def get(self, key: str) -> Example:
        if not (key.isalnum() and len(key) < 50 and (found := self.asked.get(key))):
            raise InputError(f"There is no example {key[:50]!r}.", "`snowpr score` makes them.")
        return found

    def label(self, key: str, answer: str, reviewer: str, by: Decider = "person") -> None:
        if answer not in (choices := self.get(key).choices):
            raise InputError(f"{answer[:50]!r} is no answer.", f"Give one of {', '.join(choices)}.")
        self.labels.put(key, Label(answer=answer, reviewer=reviewer, by=by, at=now()))

    def next(self, skipped: Container[str] = ()) -> tuple[Example | None, int, int]:
        """One of the concern with the fewest labels; how many have a label, and how many there are.

        The judge's answer has no say, or the agreement would not be that of its answers at large.
        """
        every, labelled = self.asked.all(), self.labels.all()
        counts = Counter((every[x].asked, every[x].concern) for x in labelled if x in every)
        waiting = (one for key, one in every.items() if key not in labelled and key not in skipped)
        first = min(waiting, key=lambda x: (counts[x.asked, x.concern], x.key), default=None)
        return first, counts.total(), len(every)
