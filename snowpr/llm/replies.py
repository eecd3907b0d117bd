"""The cache of a model's usable replies, by the digest of their request."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from snowpr.errors import InputError
from snowpr.llm.messages import Reply
from snowpr.storage.cache_salt import note_first, unless_first
from snowpr.storage.files import read_record, write_records


@dataclass(frozen=True)
class ReplyCache:
    folder: Path
    model_key: str
    """A digest of the stage and its model's name."""
    server: str
    """A digest of where that model is served. One name may stand for other weights elsewhere."""

    @cached_property
    def salt(self) -> tuple[str, ...]:
        """What to add to the keys of replies and opinions, once the model's server has changed."""
        return tuple(filter(None, [unless_first(self._note, self.server)]))

    @property
    def _note(self) -> Path:
        return self.folder / f".server-{self.model_key}"

    def get(self, key: str) -> Reply | None:
        # A damaged entry only costs the request.
        with suppress(FileNotFoundError, InputError):
            return read_record(self.folder / f"{key}.json", Reply, "")
        return None

    def put(self, key: str, reply: Reply) -> None:
        write_records(self.folder / f"{key}.json", [reply])
        note_first(self._note, self.server)
