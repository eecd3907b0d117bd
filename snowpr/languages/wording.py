"""The messages and keys that only a fix introduces, and that its tests demand."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from snowpr.languages import HOLE, FileEdit, Uses

# A longer literal is a script or a page. Quoting it whole would hand over the fix.
_LONGEST_MESSAGE = 240
_LEAST_SHARED_WORDS = 3
_WORD = re.compile(rf"\w+|{HOLE}")
_REGEX_PART = re.compile(r"\\[dwsbDWS][*+?]?|\.[*+]\??")


def required_wording(fix: Sequence[FileEdit], tests: Uses) -> list[str]:
    """The results have a `HOLE` for each variable part."""
    old: set[str] = set()
    new: dict[str, None] = {}
    for file in fix:
        if file.language:
            before = file.language.definitions(file.old)
            old.update(text for one in before for text in one.uses.literals)
            had = {(one.name, text) for one in before for text in one.uses.literals}
            for one in file.language.definitions(file.new):
                new |= dict.fromkeys(t for t in one.uses.literals if (one.name, t) not in had)
    # One word in common means little if the code used it before, or the tests use it as a name.
    common = {word for text in old for word in _WORD.findall(text)} | tests.names
    # Tests often give a message as a regular expression.
    tested = [_WORD.findall(_REGEX_PART.sub(HOLE, text)) for text in tests.literals]

    found: list[str] = []
    # An old message in a new place is as hard to guess as a new one. An old key is not.
    for literal in (text for text in new if text not in old or " " in text.strip()):
        spans = [span for words in tested if (span := _demanded(literal, words, common))]
        if spans and len(literal) <= _LONGEST_MESSAGE:
            found.append(literal)
        else:
            found += [literal[start:end] for start, end in spans]
    return list(dict.fromkeys(found))


def _demanded(literal: str, tested: list[str], common: set[str]) -> tuple[int, int] | None:
    """The part of the literal that a test's string holds, unless that may well be chance."""
    matches = list(_WORD.finditer(literal))
    words = [match[0] for match in matches]
    if set(words).isdisjoint(tested):
        return None
    matcher = SequenceMatcher(lambda word: word == HOLE, words, tested, autojunk=False)
    start, _, size = matcher.find_longest_match()
    shared = [word for word in words[start : start + size] if word != HOLE]
    if not any(len(word) > 1 and not word.isdigit() for word in shared):
        return None
    all_of_ours = shared in _runs(words)
    all_of_theirs = shared in _runs(tested)
    if len(shared) == 1:
        is_key = all(len([w for w in side if w != HOLE]) == 1 for side in (words, tested))
        telling = shared[0] not in common and len(shared[0]) > 2
        demanded = is_key or (telling and (all_of_ours or all_of_theirs))
    else:
        demanded = all_of_ours or all_of_theirs or len(shared) >= _LEAST_SHARED_WORDS
    return (matches[start].start(), matches[start + size - 1].end()) if demanded else None


def _runs(words: list[str]) -> list[list[str]]:
    """The fixed stretches between holes."""
    return [stretch.split() for stretch in " ".join(words).split(HOLE)]
