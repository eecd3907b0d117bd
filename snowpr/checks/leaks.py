"""Works out what would give a fix away, and finds it in a description."""

import re
from collections.abc import Iterable, Iterator, Sequence

from snowpr.languages import FileEdit
from snowpr.languages.code import blanked
from snowpr.languages.pieces import CodeEdit
from snowpr.records.change import Origin
from snowpr.records.demands import ForbiddenText
from snowpr.records.hardening import HardenedTest
from snowpr.storage.files import decode

# A shorter line can stand in prose by chance. It counts only in quotes or on its own.
_LEAST_CHARACTERS = 16
_LOOKS_LIKE_CODE = re.compile(r"\w[(\[]|\w[._]\w|[=<>]|^return .+ | [-+*/%|&]+ ")
# Which error is raised, and with what words, is behaviour.
_ONLY_RAISES = re.compile(r"(raise|throw|throw new) [\w.:]+\W*")
_THREE_WORDS = re.compile(r"(?<!\w)(?=(\w+)(\W{1,40})(\w+)(\W{1,40})(\w+))")
_IS_CODE = re.compile(r"^[.(\[]\S*$|^\(|=")
_BEFORE_A_NUMBER = r"[#!]|\bD|/\+/|(?i:\b(?:PR|MR|gh|pull|(?:pull|merge)[ _-]?requests?)\W{0,3})"
# A case may be named by a sentence. Only a long one is unlikely to be said by chance.
_TELLING_NAME = re.compile(r"(?=\w{6,}$)(.*([Tt]est|_)|\w+([A-Z][a-z\d]+){2})|(\S+ ){4}")


def secrets_of(
    fix: Sequence[CodeEdit],
    tests: Sequence[FileEdit],
    test_names: Iterable[str],
    required: Sequence[str],
    origin: Origin | None,
) -> ForbiddenText:
    """Returns what a description must not hold.

    What the base holds is no secret. Nor is how the tests call the fix, or the `required`
    signatures and wording.
    """
    given = [*(decode(file.new) for file in tests), *required]
    squeezed = _squeeze("\n".join([*(decode(edit.old.source) for edit in fix), *given]))
    # To say which old code to copy into the function that needs it is still to give the fix.
    nearby = "\n".join([*map(_before_the_edit, fix), *given])
    fragments = {words for words, _ in _fragments(nearby)}
    added = [line for edit in fix for line in _added_code(edit)]
    production = set(re.findall(r"\w+", "\n".join(decode(edit.new.source) for edit in fix)))
    secrets = ForbiddenText(
        lines=_unique(
            line
            for line, bare in added
            if _LOOKS_LIKE_CODE.search(bare) and re.search(r"\w\w", bare)
            if not _ONLY_RAISES.fullmatch(bare) and _squeeze(line) not in squeezed
        ),
        fragments=_unique(
            words
            for words, _ in _fragments("\n".join(bare for _, bare in added))
            if words not in fragments
        ),
        test_names=_unique(
            name for name in test_names if _TELLING_NAME.match(name) and name not in production
        ),
        pr=origin.pr if origin else None,
        commits=(origin.commit, origin.base) if origin else (),
    )
    # A message may happen to hold the PR's number.
    by_chance = any(leaks("\n".join(required), ForbiddenText(pr=secrets.pr)))
    return secrets.replace(pr=None) if by_chance else secrets


def with_hardened_names(secrets: ForbiddenText, tests: Sequence[HardenedTest]) -> ForbiddenText:
    """Adds the names of hardened cases. Their author read the description, and may echo it."""
    names = (
        name
        for test in tests
        for name in (case.source.name.rpartition(".")[2] for case in test.cases)
        if _TELLING_NAME.match(name) and " " not in name and name not in test.ground.quote
        # A case may bear the name of the function that it calls.
        if not any(
            len(re.findall(rf"\b{re.escape(name)}\(", text)) > 1 for text in test.files.values()
        )
    )
    return secrets.replace(test_names=_unique((*secrets.test_names, *names)))


def leaks(text: str, secrets: ForbiddenText) -> Iterator[str]:
    """Yields each secret that the text holds, as the end of a sentence about the text."""
    squeezed = _squeeze(text)
    quoted = {_squeeze(span) for span in re.findall(r"`([^`]+)`", text)}
    quoted |= {_squeeze(line.lstrip("+> \t")) for line in text.splitlines()}
    for line in secrets.lines:
        if (code := _squeeze(line)) in quoted or (
            len(code) >= _LEAST_CHARACTERS and code in squeezed
        ):
            yield f"holds the fix's `{line}`"
    words = set(re.findall(r"\w+", text))
    for name in secrets.test_names:
        if name in words or (" " in name and name in text):
            yield f"names the hidden test `{name}`"
    if secrets.pr is not None:
        for number in re.findall(rf"(?:{_BEFORE_A_NUMBER}){secrets.pr}\b(?!\.\d)", text)[:1]:
            yield f"gives the PR's number, as {number}"
    for word in sorted(words):
        if len(word) >= 7 and any(commit.startswith(word.lower()) for commit in secrets.commits):
            yield f"gives the commit {word}"


def echoes(text: str, secrets: ForbiddenText) -> list[str]:
    """Returns the code in a text that is like the fix's own, although no whole line is."""
    wanted = set(secrets.fragments)
    matches = (match for words, match in _fragments(text) if words in wanted)
    return [
        " ".join("".join(match.groups()).split())
        for match in matches
        if _IS_CODE.search(match[2]) or _IS_CODE.search(match[4])
    ]


def _before_the_edit(edit: CodeEdit) -> str:
    """Returns a file's old version, without the functions that stay as they are."""
    texts = {function.text for function in edit.new.functions}
    same = (function.body for function in edit.old.functions if function.text in texts)
    return decode(blanked(edit.old.source, same))


def _added_code(edit: CodeEdit) -> Iterator[tuple[str, str]]:
    """Yields each added line but those of signatures, both whole and without its strings."""
    code = edit.new
    bare = blanked(
        code.stripped, (definition.head for definition in (*code.functions, *code.classes))
    )
    plain = blanked(bare, code.spans.get("literal", ()))
    for span in edit.added_lines:
        line = span.of(bare)
        whole = span.of(code.source)[len(line) - len(line.lstrip()) : len(line.rstrip())]
        yield decode(whole), " ".join(decode(span.of(plain)).split())


def _fragments(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    return ((f"{match[1]} {match[3]} {match[5]}", match) for match in _THREE_WORDS.finditer(text))


def _squeeze(text: str) -> str:
    return "".join(text.strip().removeprefix("return ").split()).replace("'", '"').rstrip(";,{:")


def _unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
