"""Finds the messages and keys that only a fix introduces, and that its tests demand."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from snowpr.languages import HOLE, Definition, FileEdit, Needs
from snowpr.languages.definition import unquote
from snowpr.languages.pieces import CodeEdit

# A longer literal is a script or a page. Quoting it whole would hand over the fix.
_MAX_MESSAGE_LENGTH = 240
_MIN_SHARED_WORDS = 3
# So many words in a row are no chance, whatever stands around them.
_SURE_WORDS = 6
SHOWN_HOLE = "{…}"
"""What people and models see in the place of a `HOLE`."""
_WORD = re.compile(rf"\w+|{HOLE}")
_ESCAPE = re.compile(r"\\(?:[nrt]|x\w\w|u\w{4}|U\w{8})")
# A name, a path or an address has no format to guess.
_FORMATTED = re.compile(r"[^\w./:@-]")
# The fix may be a regular expression, of which the tests demand the words and not the form.
_BRANCH = re.compile(r"(?<=[\w ])\|(?=\w+ )")
_REGEX_PART = re.compile(r"\\[dwsbDWS][*+?]?|\.[*+]\??")
_FILLED_IN = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-#+\d.]*[a-zA-Z]")
_GO_TAGS = re.compile(r'(\w+:"[^"]*" ?)+')


@dataclass(frozen=True)
class Wording:
    """A literal of the fix that the tests demand. A `HOLE` stands for each variable part."""

    text: str
    demanded: tuple[str, ...]
    """The parts of it that the tests look for."""


def required_wording(fix: Sequence[FileEdit], tests: Needs, names: Set[str]) -> list[Wording]:
    """Returns the fix's new strings that the tests look for. `names` are those in their code."""
    versions = [file.language.versions(file.old, file.new) for file in fix if file.language]
    new, replaced = _new_literals(versions, tests)
    if not new:
        return []
    old = _literals(definition for before, _ in versions for definition in before)
    # One word in common means little if the code used it before, or the tests use it as a name.
    common = {word for text in old for word in _WORD.findall(text)} | names
    # Tests often give a message as a regular expression.
    tested = {text: _WORD.findall(_REGEX_PART.sub(HOLE, text)) for text in tests.literals}

    wordings: list[Wording] = []
    # An old message in a new place is as hard to guess as a new one. An old key is not.
    for literal in (text for text in new if text not in old or " " in text.strip()):
        found = []
        for text, words in tested.items():
            if span := _demanded(literal, words, common, text in tests.compared):
                part = literal[span[0] : span[1]]
                # A message that was edited keeps parts, and a test may look only at those.
                is_kept = any(part in earlier for earlier in replaced[literal])
                if not is_kept or (literal not in old and has_exact_text(text, literal)):
                    found += _BRANCH.split(part)
        parts = _longest(filter(None, map(str.strip, found)))
        # In a key such as "+Inf" or "--all", the signs are as much demanded as the word.
        if parts and literal in tests.literals and re.fullmatch(r"[!-~]+", literal):
            parts = (literal,)
        if parts and len(literal) <= _MAX_MESSAGE_LENGTH:
            wordings.append(Wording(literal, parts))
        else:
            wordings += [Wording(part, (part,)) for part in parts]
    # A phrase of several words that is within a longer one was found by way of that one.
    longest = _longest(part for wording in wordings for part in wording.demanded)
    return [
        wording
        for wording in dict.fromkeys(wordings)
        if any(part in longest or " " not in part for part in wording.demanded)
        or any(has_exact_text(text, wording.text) for text in tests.literals)
    ]


def _new_literals(
    versions: Iterable[tuple[Sequence[Definition], Sequence[Definition]]], tests: Needs
) -> tuple[list[str], Mapping[str, set[str]]]:
    """Returns the strings that definitions gain, and for each the old ones that it may replace."""
    gained: dict[str, set[str]] = {}
    gone: set[str] = set()
    only_compared = tests.compared - tests.passed
    for before, after in versions:
        old, new = ({(item.name, item.text) for item in side} for side in (before, after))
        edited = [item for item in before if (item.name, item.text) not in new]
        names = {item.name for item in edited}
        gone |= _literals(edited) - _literals(item for item in after if item.name in names)
        for item in (item for item in after if (item.name, item.text) not in old):
            known = _literals(earlier for earlier in before if earlier.name == item.name)
            for text in item.uses.literals if item.short_name != "__all__" else ():
                # What both sides only compare with, such as a system's name, comes from elsewhere.
                is_foreign = text in only_compared and text not in item.needs.passed
                keys = re.findall(r':"([\w-]+)', text) if _GO_TAGS.fullmatch(text) else [text]
                if text not in known and not is_foreign:
                    gained |= {key: gained.get(key, known) & known for key in keys}
    return list(gained), {text: known | gone for text, known in gained.items()}


def _longest(phrases: Iterable[str]) -> tuple[str, ...]:
    """Returns the phrases that are not within another."""
    unique = dict.fromkeys(phrases)
    return tuple(text for text in unique if not any(text in other != text for other in unique))


def _literals(definitions: Iterable[Definition]) -> set[str]:
    return {text for definition in definitions for text in definition.uses.literals}


def expected_output(fix: Sequence[CodeEdit], tests: Sequence[CodeEdit], cases: str) -> list[str]:
    """Returns the formatted text that `cases` compare with, if the fix's new strings are in it.

    No one literal of the fix holds it, so only a reviewer can tell whether it is fair. Any other
    text comes from the base or from a library.
    """
    parts = [
        part.strip()
        for edit in fix
        for text in _new_strings(edit, "literal")
        for part in _FILLED_IN.split(unquote(text))
        if part.strip()
    ]
    compared = (text for edit in tests for text in _new_strings(edit, "compared") if text in cases)
    # Words that a case passes in and then finds in the output are the case's own.
    given = {
        word
        for code in (edit.new for edit in tests)
        for span in code.spans.get("literal", ())
        if (text := span.of(code.source).decode(errors="replace")) in cases
        if not any(map(span.holds, code.spans.get("compared", ())))
        for word in _WORD.findall(unquote(text))
    }
    return [
        value
        for value in dict.fromkeys(map(unquote, compared))
        if len(_WORD.findall(value)) >= _MIN_SHARED_WORDS and _FORMATTED.search(value)
        if len(value) <= _MAX_MESSAGE_LENGTH and not given.issuperset(_WORD.findall(value))
        if any(_shares_text(value, part) for part in parts)
    ]


def _shares_text(output: str, part: str) -> bool:
    """Returns whether a fixed part of a literal may have gone into an output."""
    words = _WORD.findall(part)
    if not words:
        return part in output and part not in ".,:'\""
    pairs = map(" ".join, pairwise(words))
    return has_words(output, part) or any(has_words(output, pair) for pair in pairs)


def _new_strings(edit: CodeEdit, capture: str) -> list[str]:
    spans = (span for span in edit.new.spans.get(capture, ()) if span.of(edit.new.stripped).strip())
    texts = dict.fromkeys(span.of(edit.new.source) for span in spans)
    return [text.decode(errors="replace") for text in texts if text not in edit.old.source]


def has_words(text: str, phrase: str) -> bool:
    """Returns whether the text has each fixed part of the phrase, word for word."""
    phrase = phrase.replace(SHOWN_HOLE, HOLE)
    if re.fullmatch(r"[!-~]+", phrase) and not (phrase[0].isalnum() and phrase[-1].isalnum()):
        return phrase in text
    words = f" {' '.join(_WORD.findall(_ESCAPE.sub(' ', text)))} {' '.join(_WORD.findall(text))} "
    return all(f" {' '.join(run)} " in words for run in _runs(_WORD.findall(phrase)) if run)


def has_exact_text(text: str, phrase: str) -> bool:
    """Returns whether the text has each fixed part of the phrase, punctuation included."""
    phrase = phrase.replace(SHOWN_HOLE, HOLE)
    squeezed = "".join(text.split())
    parts = ((part, as_inline_code(part).strip("`")) for part in map(str.strip, phrase.split(HOLE)))
    return all(any("".join(form.split()) in squeezed for form in forms) for forms in parts)


def as_inline_code(phrase: str) -> str:
    """Returns the phrase as inline Markdown code, with `{…}` for each variable part."""
    shown = "".join(
        SHOWN_HOLE if letter == HOLE else letter if letter.isprintable() else repr(letter)[1:-1]
        for letter in phrase
    )
    return f"`` {shown} ``" if "`" in shown else f"`{shown}`"


def _demanded(
    literal: str, tested: list[str], common: Set[str], is_sought: bool
) -> tuple[int, int] | None:
    """Returns the range of the literal that a test's string holds, unless that may be chance."""
    matches = list(_WORD.finditer(literal))
    words = [match[0] for match in matches]
    if set(words).isdisjoint(tested):
        return None
    matcher = SequenceMatcher(lambda word: word == HOLE, words, tested, autojunk=False)
    start, at, size = matcher.find_longest_match()
    shared = [word for word in words[start : start + size] if word != HOLE]
    if not any(len(word) > 1 and not word.isdigit() for word in shared):
        return None
    fills_literal = shared in _runs(words)
    fills_test = shared in _runs(tested)
    if len(shared) == 1:
        is_key = all(len([word for word in side if word != HOLE]) == 1 for side in (words, tested))
        is_distinctive = shared[0] not in common and len(shared[0]) > 2
        demanded = is_key or (is_distinctive and (fills_literal or (fills_test and is_sought)))
    else:
        # Two texts that go on differently only share a turn of phrase.
        before, after = (
            literal[: matches[start].start()],
            literal[matches[start + size - 1].end() :],
        )
        starts = [HOLE, *tested][at] == HOLE or _is_edge(before[::-1])
        ends = [*tested, HOLE][at + size] == HOLE or _is_edge(after)
        least = _MIN_SHARED_WORDS if starts and ends else _SURE_WORDS
        demanded = fills_literal or fills_test or len(shared) >= least
    if not demanded:
        return None
    # What the test's string also has beyond a variable part is demanded with it.
    end, blocks = start + size, [block for block in matcher.get_matching_blocks() if block.size]
    for block in blocks:
        if set(words[end : block.a]) <= {HOLE}:
            end = max(end, block.a + block.size)
    for block in reversed(blocks):
        if set(words[block.a + block.size : start]) <= {HOLE}:
            start = min(start, block.a)
    return matches[start].start(), matches[end - 1].end()


def _is_edge(rest: str) -> bool:
    """Returns whether a literal has no more words before a line, a branch or a fixed part ends."""
    return not re.match(rf"[^\w{HOLE}\n{{}}|]*\w", rest)


def _runs(words: list[str]) -> list[list[str]]:
    """Returns the runs of fixed words between holes."""
    return [part.split() for part in " ".join(words).split(HOLE)]
