"""A release: approved tasks, frozen with all that is needed to grade them."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Document, Record, digest

ObjectFormat = Literal["sha1", "sha256"]


class Released(Record):
    id: str
    revision: str


class Manifest(Document):
    version: str
    created_at: datetime
    object_format: ObjectFormat
    tasks: tuple[Released, ...]
    files: dict[str, str]
    """The SHA-256 of every other file in the release, by path."""
    digest: str = ""
    """Of all the rest of the manifest."""

    @property
    def content_digest(self) -> str:
        return digest(self.replace(digest=""))


class Identity(Document):
    """What a benchmark fixes at first use."""

    name: str
    """The prefix of every id."""
    object_format: ObjectFormat
