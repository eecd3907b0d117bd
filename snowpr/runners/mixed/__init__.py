"""Build files that hold both production settings and test settings."""

import re
from typing import Protocol

from snowpr.languages.layout import Matcher

NAMES_TESTS = re.compile(r"(?<![a-zA-Z])(test|TEST)|Test|(?i:(unit|\bg|google|\bc)test)")
"""In `unit_tests` and `integrationTest`, and not in `latest`."""
TEST_LIBRARY = re.compile(
    rf"{NAMES_TESTS.pattern}|(?i:junit|jupiter|mock|assertj|hamcrest|truth|testng|surefire|jqwik)"
)


class Format(Protocol):
    """`is_test` takes a path from the file's own folder. None of these raises on a damaged file."""

    def merge(
        self, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        """As `Runner.merge`."""

    def production(self, is_test: Matcher, content: bytes) -> str:
        """Its production side, to be searched."""

    def pinned(self, content: bytes, other: bytes) -> bytes:
        """With the versions that only the other declares, and with those of its test libraries."""

    def packages(self, content: bytes) -> set[str]:
        """The third-party packages that it gives the production code."""
