"""Usable replies, kept by the digest of their request."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snowpr.errors import InputError
from snowpr.home.files import read_record, write_records
from snowpr.llm.messages import Reply


@dataclass(frozen=True)
class Replies:
    folder: Path

    def get(self, key: str) -> Reply | None:
        # A damaged entry only costs the request.
        with suppress(FileNotFoundError, InputError):
            return read_record(self.folder / f"{key}.json", Reply, "")
        return None

    def put(self, key: str, reply: Reply) -> None:
        write_records(self.folder / f"{key}.json", [reply])
