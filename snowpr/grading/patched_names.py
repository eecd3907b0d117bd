"""Finds the cases that patch a private name, or open one up by reflection.

No rewrite of the fix shows this of a name that the base has too, so the syntax decides.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from snowpr.grading.rewrites import Rewriter
from snowpr.languages.code import Span
from snowpr.languages.cutting import Part
from snowpr.languages.privacy import ChangedFile, is_underscored, private_modules, span_of, word_of

_ARGUMENTS = r"""\(\s*(?:(?P<owner>[^,"'`\n]+),\s*)?f?["'`](?P<name>[^"'`\s]+)["'`]"""
_ASSIGNMENT = r"\.(?P<function>_\w+)\s*=(?![=>])"
_PATCHES = {
    "python": (
        rf"(?:\bpatch(?:\.object|\.dict)?|\.(?:setattr|delattr|spy)){_ARGUMENTS}",
        r"(?:\bpatch\.dict|\.(?:setitem|delitem))\(\s*(?P<name>[\w.]+)",
        r"\bpatch\.multiple\([^()]*?\b(?P<name>_\w+)\s*=",
        _ASSIGNMENT,
    ),
    "javascript": (
        rf"\b(?:spyOn|stub|spy|replace|replaceProperty|method|__[gs]et__)(?:<[^(]*>)?{_ARGUMENTS}",
        r"""\b(?:jest|vi)\.(?:mock|doMock)\(\s*["'`][^"'`]*/(?P<name>_\w+)""",
        _ASSIGNMENT,
    ),
    "java": (
        r"\b(?:getDeclared(?:Field|Method)|[gs]et(?:Field|InternalState)|invokeMethod"
        rf"|(?:read|write)(?:Declared)?(?:Static)?Field){_ARGUMENTS}",
    ),
    "go": (
        rf"\b(?:ApplyPrivateMethod|FieldByName){_ARGUMENTS}",
        r"\b(?:ApplyFunc\w*|ApplyGlobalVar|monkey\.Patch)\(\s*&?(?P<name>\w+)\s*,",
    ),
}


class Patch(NamedTuple):
    """One place where the tests patch a private name."""

    name: str
    users: set[Part]
    is_old: bool
    """It stands in a case or a helper that the change has left as it was."""


class PatchedNames:
    """The private names of the project that a task's tests patch."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._declaring = cache(self._production_files)

    def find(self) -> Iterator[Patch]:
        code = self._rewriter.code
        for file in self._rewriter.test_files:
            for span, words, is_assigned in _patches(file):
                if name := self._private(words, file.family, is_assigned):
                    is_loose = not file.enclosing(span) and file.is_new(span)
                    parts = code.cases_in(file) if is_loose else code.at(file, span)
                    is_old = not any(file.is_new(span_of(part.definition)) for part in parts)
                    yield Patch(name, code.depending_on(parts, with_old_setup=False), is_old)

    def _private(self, words: list[str], family: str, is_assigned: bool) -> str:
        """Returns the private name in a patch's target, or "" if it has none."""
        *_, owner, word = "", *words
        if is_assigned:
            # To assign to a data attribute only sets a case up.
            return word if self._is_private(word, family, only_functions=True) else ""
        if self._is_private(word, family) or self._is_private_module(word):
            return word
        if not is_underscored(owner):
            return ""
        if not self._is_private_module(owner):
            return owner if self._is_private(owner, family) else ""
        is_open = self._rewriter.is_exported(word, owner) or self._is_seam(owner, word)
        return "" if is_open else f"{owner}.{word}"

    def _is_private(self, word: str, family: str, only_functions: bool = False) -> bool:
        """Whether the project itself defines it as private, unlike `os._exit`."""
        if family == "python" and not is_underscored(word):
            return False
        return any(
            (word in file.private_attributes and not only_functions)
            or any(
                word_of(item) == word and (item.kind == "function" or not only_functions)
                for item in file.private_definitions
            )
            for file in self._declaring(word)
            if file.family == family
        )

    def _is_private_module(self, word: str) -> bool:
        paths = (
            (path for path in self._rewriter.merged if word in path) if is_underscored(word) else ()
        )
        return any(
            word in private_modules(path) and not self._rewriter.is_test(path) for path in paths
        )

    def _is_seam(self, module: str, word: str) -> bool:
        """Whether tests in the workspace patch it already, so that every solution must keep it."""
        rewriter = self._rewriter
        paths = (path for path in rewriter.base.mentioning(word) if path in rewriter.merged)
        files = (rewriter.file(path).before for path in paths if rewriter.is_test(path))
        return any(words[-2:] == [module, word] for file in files for _, words, _ in _patches(file))

    def _production_files(self, word: str) -> list[ChangedFile]:
        rewriter = self._rewriter
        paths = rewriter.merged.mentioning(word)
        return [rewriter.file(path) for path in paths if not rewriter.is_test(path)]


def _patches(file: ChangedFile) -> Iterator[tuple[Span, list[str], bool]]:
    """Yields each patch's place, the words of its target, and whether it is a plain assignment."""
    for pattern in _PATCHES.get(file.family, ()):
        for match in re.finditer(pattern.encode(), file.source):
            target = b" ".join(filter(None, match.groups())).decode(errors="replace")
            words, span = re.findall(r"\w+", target), Span(*match.span())
            if words and file.is_code(span):
                yield span, words, "function" in match.groupdict()
