"""Cutting two versions of a file down to the members in which they differ, without parsing.

Most changes touch a few cases of a long file, and parsing the rest would be most of mining's cost.
It works for languages whose members end in a closing brace.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from snowpr.languages import Excerpts
from snowpr.records.base import Record

_DEEPEST = 12

Piece = tuple[bytes | None, bytes]
"""The heads of the scopes around a member, and its text. None is for what a scope itself needs."""


class Braces(Record):
    opaque: tuple[str, ...]
    """Patterns of comments and strings, in which a brace is none."""
    scope: str | None = None
    """Matches the end of the head of a block that holds members."""
    idle: str | None = None
    """Matches lines that say nothing about cases, such as imports."""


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
        self._idle = re.compile((braces.idle or r"\A(?!)").encode(), re.M)
        self._scope = re.compile((braces.scope or r"\A(?!)").encode())

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        """None if the braces cannot be followed."""
        before = self._pieces(old, [])
        after = self._pieces(new, before)
        if not (before and after):
            return None
        shared = {piece for piece in set(before).intersection(after) if piece[0] is not None}
        gone, fresh = ([one for one in side if one not in shared] for side in (before, after))
        only_adds = all(place is None for place, _ in gone) and not gone[-1][1].strip()
        heads = self._joined((at, self._emptied(text)) for at, text in fresh) if only_adds else None
        return Excerpts(self._joined(gone), self._joined(fresh), heads)

    def _joined(self, pieces: Iterable[Piece]) -> bytes:
        return b"\n".join(self._idle.sub(b"", text) if at is None else text for at, text in pieces)

    def _emptied(self, member: bytes) -> bytes:
        """A function with an empty body, and anything else as it is."""
        head = self._head.match(member)
        body = head and head[0].rstrip().endswith(b")") and self._body.fullmatch(member, head.end())
        return head[0] + b"{}" if head and body else member

    def _pieces(self, source: bytes, earlier: Sequence[Piece]) -> list[Piece]:
        pieces: list[Piece] = []
        scopes, start, position = [b""], 0, 0
        follower = dict(pairwise(earlier))
        while True:
            # Most members follow the one that they followed before, and need no search.
            while pieces and (likely := follower.get(pieces[-1])) and likely[0] == scopes[-1]:
                if position > start or not source.startswith(likely[1], start):
                    break
                pieces.append(likely)
                start = position = start + len(likely[1])
            if not (head := self._head.match(source, position)) or head.end() == len(source):
                break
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
