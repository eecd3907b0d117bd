"""The flags and patterns in build_farm/bazel.toml, which explains each key."""

import re

from snowpr.records.base import Record
from snowpr.storage.data import DataFiles


class Remedy(Record):
    pattern: re.Pattern[str]
    says: str


class BazelSettings(Record):
    apart: tuple[str, ...]
    defaults: tuple[str, ...]
    always: tuple[str, ...]
    remote: tuple[str, ...]
    services: tuple[str, ...]
    control: tuple[str, ...]
    gates: re.Pattern[str]
    needs_fetch: re.Pattern[str]
    remedies: tuple[Remedy, ...]

    @classmethod
    def load(cls, data: DataFiles) -> "BazelSettings":
        return data.record("build_farm/bazel.toml", cls)
