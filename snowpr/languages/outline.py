"""A brace scanner, which cuts two versions of a file down to the members that differ.

It exists for speed, in languages whose members end in a closing brace. Most changes touch a few
cases of a long file. With it, finding the edited cases of 100 changes took 0.6 s of CPU time
against 1.0 s in gson (Java), 0.6 against 1.7 in cobra (Go) and 6.2 against 6.7 in googletest.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from snowpr.languages import Excerpts
from snowpr.records.base import Record

_MAX_DEPTH = 12

Member = tuple[bytes | None, bytes]
"""The heads of the scopes around a member, and its text. A scope's own text has None for heads."""


class Braces(Record):
    """The `[braces]` table of a language.toml."""

    opaque: tuple[str, ...]
    """Patterns of comments and strings, in which braces do not count."""
    scope: str | None = None
    """Matches the end of the head of a block that holds members."""
    idle: str | None = None
    """Matches lines that say nothing about cases, such as imports."""


class BraceScanner:
    def __init__(self, braces: Braces) -> None:
        opaque = "|".join([*braces.opaque, r"""["'`/]"""]).encode()

        def nested(opens: bytes, closes: bytes) -> bytes:
            plain = rb"""[^"'`/%s%s]*+""" % (opens, closes)
            inner = b"(?!)"
            for _ in range(_MAX_DEPTH):
                inner = rb"\%s%s(?:(?:%s|%s)%s)*+\%s" % (opens, plain, inner, opaque, plain, closes)
            return inner

        # An annotation's arguments may hold braces, so parentheses in a head are skipped whole.
        self._head = re.compile(rb"""(?:[^"'`/{}(]++|%s|%s)*+""" % (opaque, nested(b"(", b")")))
        self._body = re.compile(nested(b"{", b"}") + rb"(?P<last>;?[ \t\r]*(?://.*)?\n)?")
        self._idle = re.compile((braces.idle or r"\A(?!)").encode(), re.M)
        self._scope = re.compile((braces.scope or r"\A(?!)").encode())

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        """Returns the members that differ, or None if the braces cannot be matched."""
        before = self._members(old, [])
        after = self._members(new, before)
        if not (before and after):
            return None
        shared = {member for member in set(before).intersection(after) if member[0] is not None}
        removed, added = (
            [member for member in side if member not in shared] for side in (before, after)
        )
        only_adds = all(scope is None for scope, _ in removed) and not removed[-1][1].strip()
        emptied = ((scope, self._without_body(text)) for scope, text in added)
        signatures = self._joined(emptied) if only_adds else None
        return Excerpts(self._joined(removed), self._joined(added), signatures)

    def _joined(self, members: Iterable[Member]) -> bytes:
        return b"\n".join(
            self._idle.sub(b"", text) if scope is None else text for scope, text in members
        )

    def _without_body(self, member: bytes) -> bytes:
        """Returns a function with its body emptied, and any other member as it is."""
        head = self._head.match(member)
        body = head and head[0].rstrip().endswith(b")") and self._body.fullmatch(member, head.end())
        return head[0] + b"{}" if head and body else member

    def _members(self, source: bytes, earlier: Sequence[Member]) -> list[Member]:
        """Splits a file into members, or returns none. `earlier` are those of its old version."""
        members: list[Member] = []
        scopes, start, position = [b""], 0, 0
        successors = dict(pairwise(earlier))
        while True:
            # Most members follow the one that they followed before, and need no search.
            while members and (likely := successors.get(members[-1])) and likely[0] == scopes[-1]:
                if position > start or not source.startswith(likely[1], start):
                    break
                members.append(likely)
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
                    members.append((scopes[-1], source[start:position]))
                    start = position
                continue
            else:
                return []
            members.append((None, source[start : end + 1]))
            start = position = end + 1
        return [*members, (None, source[start:])] if len(scopes) == 1 else []
