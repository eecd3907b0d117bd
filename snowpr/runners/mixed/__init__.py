"""Reads and merges mixed files: build files that have both production and test settings."""

import re
from typing import Protocol

from snowpr.languages.layout import Matcher

NAMES_TESTS = re.compile(r"(?<![a-zA-Z])(test|TEST)|Test|(?i:(unit|\bg|google|\bc)test)")
"""Matches `unit_tests` and `integrationTest`, but not `latest`."""
TEST_LIBRARY = re.compile(
    rf"{NAMES_TESTS.pattern}|(?i:junit|jupiter|mock|assertj|hamcrest|truth|testng|surefire|jqwik)"
)


class Format(Protocol):
    """One kind of build file. No method raises on a damaged file.

    `is_test` takes a path that is relative to the file's own folder.
    """

    def merge(
        self, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        """Does what `Runner.merge` does."""

    def production(self, is_test: Matcher, content: bytes) -> str:
        """Returns the file's production side, as text to be searched."""

    def pinned(self, content: bytes, other: bytes) -> bytes:
        """Adds the versions that only `other` declares, and takes over its test libraries'."""

    def packages(self, content: bytes) -> set[str]:
        """Returns the third-party packages that the file gives the production code."""
