"""The questions that judges have answered, kept so that reviewers can answer them too."""

from collections import Counter
from collections.abc import Container

from snowpr.benchmark.stored import StoredOpinions
from snowpr.errors import InputError
from snowpr.records.base import Decider, digest, now
from snowpr.records.rubric import Example, Label
from snowpr.storage import BenchmarkHome
from snowpr.storage.files import write_atomically


class Examples:
    """A benchmark's examples, their texts and the reviewers' labels."""

    def __init__(self, home: BenchmarkHome) -> None:
        self._home = home
        self.asked = StoredOpinions(home.examples, Example)
        self.labels = StoredOpinions(home.labels, Label)

    def put(self, example: Example) -> None:
        self.asked.put(example.key, example)

    def store_text(self, text: str) -> str:
        """Stores a text under its digest, which it returns. Many examples share a text."""
        if not (path := self._home.example_text(key := digest(text)[:20])).exists():
            write_atomically(path, text.encode(errors="replace"))
        return key

    def text(self, key: str) -> str:
        return self._home.example_text(key).read_text(encoding="utf-8")

    def get(self, key: str) -> Example:
        if not (key.isalnum() and len(key) < 50 and (example := self.asked.get(key))):
            raise InputError(f"There is no example {key[:50]!r}.", "`snowpr score` makes them.")
        return example

    def label(self, key: str, answer: str, reviewer: str, by: Decider = "person") -> None:
        if answer not in (choices := self.get(key).choices):
            raise InputError(f"{answer[:50]!r} is no answer.", f"Give one of {', '.join(choices)}.")
        self.labels.put(key, Label(answer=answer, reviewer=reviewer, by=by, at=now()))

    def next_to_label(self, skipped: Container[str] = ()) -> tuple[Example | None, int, int]:
        """Returns an example of the concern with the fewest labels, how many have one, and the
        total.

        The judge's answer plays no part in the choice, since that would bias the agreement.
        """
        examples, labelled = self.asked.all(), self.labels.all()
        counts = Counter(
            (examples[key].asked, examples[key].concern) for key in labelled if key in examples
        )
        waiting = (
            example
            for key, example in examples.items()
            if key not in labelled and key not in skipped
        )
        first = min(
            waiting,
            key=lambda example: (counts[example.asked, example.concern], example.key),
            default=None,
        )
        return first, counts.total(), len(examples)
