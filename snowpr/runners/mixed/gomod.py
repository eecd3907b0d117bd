"""go.mod. It does not say which modules are for tests, so all of them are the merged commit's."""

import re

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed.items import Item, Itemised, Outline, text_of

_DIRECTIVE = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*(?:\((?s:.*?)^[ \t]*\)|[^\r\n]*)")
_GO = re.compile(rb"(?m)^go 1\.(\d{1,3})\S*")
_DIRECT = re.compile(r"(?m)^\s*(?:require\s+)?(\S+)[ \t]+v\S+\s*$")


class GoMod(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        items = [
            Item((), *one.span(), is_test=one[1] in ("require", "exclude", "replace", "tool"))
            for one in _DIRECTIVE.finditer(text)
        ]
        return Outline(text, items, {(): len(text)})

    def pinned(self, content: bytes, other: bytes) -> bytes:
        """The hidden tests may use what a newer `go` line allows."""
        ours, theirs = _GO.search(content), _GO.search(other)
        if ours and theirs and int(ours[1]) < int(theirs[1]):
            return content[: ours.start()] + theirs[0] + content[ours.end() :]
        return content

    def packages(self, content: bytes) -> set[str]:
        blocks = (one[0] for one in _DIRECTIVE.finditer(text_of(content)) if one[1] == "require")
        return set(_DIRECT.findall("\n".join(blocks)))
