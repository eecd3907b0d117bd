"""Cutting two versions of a file down to the members in which they differ, without parsing.

Most changes touch a few cases of a long file, and parsing the rest would be most of mining's cost.
It works for languages whose members end in a closing brace.
"""

import re
from collections.abc import Sequence

from snowpr.records.base import Record

_DEEPEST = 12

Piece = tuple[bytes | None, bytes]
"""The heads of the scopes around a member, and its text. None is for what a scope itself needs."""


class Braces(Record):
    opaque: tuple[str, ...]
    """Patterns of comments and strings, in which a brace is none."""
    scope: str | None = None
    """Matches the end of the head of a block that holds members."""


class Outliner:
    def __init__(self, braces: Braces) -> None:
        opaque = "|".join([*braces.opaque, r"""["'`/]"""]).encode()

        def nested(opens: bytes, closes: bytes) -> bytes:
            plain = rb"""[^"'`/%s%s]*+""" % (opens, closes)
            inner = b"(?!)"
            for _ in range(_DEEPEST):
                inner = rb"\%s%s(?:(?:%s|%s)%s)*+\%s" % (opens, plain, inner, opaque, plain, closes)
            return inner

        # An annotation's arguments may hold braces, so parentheses in a head are skipped whole.
        self._head = re.compile(rb"""(?:[^"'`/{}(]++|%s|%s)*+""" % (opaque, nested(b"(", b")")))
        self._body = re.compile(nested(b"{", b"}") + rb"(?P<last>;?[ \t\r]*(?://.*)?\n)?")
        self._scope = re.compile((braces.scope or r"\A(?!)").encode())

    def differing(self, old: bytes, new: bytes) -> tuple[bytes, bytes] | None:
        """None if the versions have no member in common, or their braces cannot be followed."""
        before, after = self._pieces(old), self._pieces(new)
        shared = {piece for piece in set(before).intersection(after) if piece[0] is not None}
        if not shared:
            return None
        return _without(before, shared), _without(after, shared)

    def _pieces(self, source: bytes) -> list[Piece]:
        pieces: list[Piece] = []
        scopes, start, position = [b""], 0, 0
        while (head := self._head.match(source, position)) and head.end() < len(source):
            end = head.end()
            if source[end] == ord("}") and len(scopes) > 1:
                scopes.pop()
            elif source[end] == ord("{") and (scope := self._scope.search(head[0])):
                scopes.append(scopes[-1] + scope[0])
            elif body := self._body.match(source, end):
                position = body.end()
                if body["last"]:
                    pieces.append((scopes[-1], source[start:position]))
                    start = position
                continue
            else:
                return []
            pieces.append((None, source[start : end + 1]))
            start = position = end + 1
        return [*pieces, (None, source[start:])] if len(scopes) == 1 else []


def _without(pieces: Sequence[Piece], shared: set[Piece]) -> bytes:
    return b"\n".join(piece[1] for piece in pieces if piece not in shared)
