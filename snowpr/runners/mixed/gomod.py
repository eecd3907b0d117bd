"""go.mod. It does not say which modules are for tests, so all come from the merged tree."""

import re

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed.items import Item, Itemised, Outline, text_of

_DIRECTIVE = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*(?:\((?s:.*?)^[ \t]*\)|[^\r\n]*)")
_GO = re.compile(rb"(?m)^go 1\.(\d{1,3})\S*")
_DIRECT = re.compile(r"(?m)^\s*(?:require\s+)?(\S+)[ \t]+v\S+\s*$")


class GoMod(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        items = [
            Item((), *match.span(), is_test=match[1] in ("require", "exclude", "replace", "tool"))
            for match in _DIRECTIVE.finditer(text)
        ]
        return Outline(text, items, {(): len(text)})

    def pinned(self, content: bytes, other: bytes) -> bytes:
        """Takes over a newer `go` line, since the hidden tests may use what that allows."""
        current, wanted = _GO.search(content), _GO.search(other)
        if current and wanted and int(current[1]) < int(wanted[1]):
            return content[: current.start()] + wanted[0] + content[current.end() :]
        return content

    def packages(self, content: bytes) -> set[str]:
        blocks = (
            match[0] for match in _DIRECTIVE.finditer(text_of(content)) if match[1] == "require"
        )
        return set(_DIRECT.findall("\n".join(blocks)))
