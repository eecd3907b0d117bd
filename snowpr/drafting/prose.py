"""Cleans what people wrote about a change, so that it neither links to the fix nor leaks it."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from snowpr.checks.leaks import echoes, leaks
from snowpr.checks.thin import is_boilerplate
from snowpr.records.demands import ForbiddenText

_MAX_SENTENCE_LENGTH = 2000

_COLOUR = "|".join(["0", *(rf"{n}{{6}}\b" for n in range(1, 10))])
_FORGE_PATH = r"(?:pulls?|issues|commits?|(?:merge|pull)[-_]?requests?|blob|tree|compare|src|raw)"
_REFERENCE = (
    r"(?:[{:](?:pr|pull|issues?|ghissue|ghpull|gh|bug|ticket|commit|user|discussion)[}:]`[^`]*`"
    r"|`[^`<]*#\d+[^`]*`_+|\[[^\]]*(?:#|!)\d+\](?:\([^)]*\))?|\[`?[0-9a-f]{7,64}`?\]\([^)]*\)"
    # An address in backticks is a value, unless it leads into a forge.
    rf"|(?:(?<![`/])|(?=\S*/{_FORGE_PATH}/))"
    r"<?(?:https?://|www\.)[^\s>)`]*[^\s>)`.,]>?"
    r"|(?<![\w&`'\"])(?:(?:PR|issue|pull request|discussion) ?)?"
    rf"(?:[\w.-]+/[\w.-]+)?#(?!{_COLOUR})\d+\b"
    r"|\b(?:(?:gh|bpo)-|(?:PR|issue|pull request)[ #-]?)\d+\b"
    r"|(?<![\w#])(?:commit |(?!ed25519))(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{7,64}\b)"
)
_WORD_BEFORE_REFERENCE = (
    r"(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see(?: also)?|related(?: to)?"
    r"|follow-?up(?: to)?|part of|by|in|via|from|for|of|and)"
)
_REFERENCES = rf"(?:(?:\b{_WORD_BEFORE_REFERENCE}:?\s*)?{_REFERENCE}[\s,;&]*)++"
_THANKS = r"(?:(?:many|big|huge|special) )?(?:thanks|thank you|kudos)"
_REWRITES = [
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in (
        (r"^Summary:\s*", ""),
        (r"!\[[^\]]*\]\([^)]*\)", ""),
        (r"\[(?!`?[0-9a-f]{7,64}`?\]|\d+\]|http)([^\]#]+)\]\([^)]*\)", r"\1"),
        (r"`([^`<#]+?) <[^>]*>`_+", r"\1"),
        (rf"[;,] *see (?:also )?{_REFERENCE}", ""),
        (rf"(?:^|(?<=[.)])\s+|\s*[,;(]\s*|\s-+\s*){_THANKS}\b.*", ""),
        (rf"[\s,;(-]*\b{_THANKS} (?:to )?[@:{{].*", ""),
        (r"[\s,;(-]*\b(?:contributed|reported|patch) by\b.*", ""),
        (r"\s*\(?(?:\bby )@[\w-]+\)?|\s*\(@[\w-]+\)", ""),
        (rf"\s*[(\[]{_REFERENCES}(?:follow-?up)?[)\]]", ""),
        (rf"^{_REFERENCES}[:.-]?\s*", ""),
        (rf"[\s,;:-]*(?:\band (?:\w+ly )?)?{_REFERENCES}(\.?)$", r"\1"),
        (_REFERENCE, "an earlier PR or issue"),
        (r"[{:][\w:]+[}:]`(?:[^`<]*<)?[~!.]*([^`>]*)>?`", r"`\1`"),
        (r"``([^`]+)``", r"`\1`"),
        (r"^(examples?|usage)[: ]*$", ""),
        (r"[: ]*::$", "."),
    )
]
_COMMENT_OR_CODE_BLOCK = re.compile(
    r"<!--.*?(-->|\Z)|^\s*(```|~~~).*?(^\s*\2[^\n]*|\Z)", re.S | re.M
)
# GitHub and GitLab list each inner commit as "* subject", with its body below.
_INNER_COMMITS = re.compile(r"(\A|\n\n(?=\* [^\n]*\n\n(.*\n\n)?\* ))\* [^\n]*(\n\n.*|\Z)", re.S)
_SQUASHED_BY_GIT = re.compile(r"^Squashed commit of the following:.*", re.M | re.S)
_COMMIT_HEADER = re.compile(r"^commit [0-9a-f]{7,}.*\n(?:\w+: .*\n)*", re.M)
_CODE = re.compile(
    r"^ *(?P<fence>```+|~~~+) *(?P<language>[\w+-]*).*\n(?P<fenced>(?s:.*?))\n *(?P=fence) *$"
    r"|^ *>>> .*(?:\n *\S.*)*"
    r"|(?<=[\w:,]\n\n)(?:    |\t).*(?:\n+(?:    |\t).*)*",
    re.M,
)
_LEADS_TO_A_FIX = re.compile(
    r"(?i)\b(fix\w*|patch|solution|workaround|implementation|culprit|cause[sd]?|replace|suggest\w*)"
    r"\b[^.\n]*\s*\Z"
)
_NO_REPRODUCTION = re.compile(
    rf"(?m)^(@@|diff |\+\+\+ |\+\s)|\b(def |func |fn |void )[tT]est|#\d+|/{_FORGE_PATH}/"
)
# The subject of a commit that is a step of the work, and not the change.
_NOISE = re.compile(
    r"(?i)^\W*(wip|fixup|squash|amend|merge|revert|bump|chore|ci|build|style|tests?|docs?|refactor)\b"
    r"|\b(typos?|lint\w*|review\w*|feedback|nits?|changelog|pre-commit|mypy|ruff|flake8|g?o?fmt"
    r"|clippy|eslint|prettier|spotless|docstrings?|comments?|test\w*|version\w+ed|docs|documentation|readme)\b"
    r"|^(update|create|delete) \S+\.\w+$"
)
_SAYS_HOW = re.compile(
    r"(?i)^(also,? |instead,? |we (now )?|this (\w+ )?)?"
    r"((implement|use|move|rename|extract|simplify|demonstrate|replace|inline|rework|refactor"
    r"|restructure|invert)s?\b"
    r"|(add|updat|includ|adjust)\w* (\S+ ){0,3}tests?\b)|\b(fix|solve|address)\w* (this |it )?by\b"
)
# A sentence that says what to do to something in the code, as "Copy `args` before the loop."
_ORDER = re.compile(
    r"(?m)(?:^|(?<=\. ))(?:Copy|Call|Use|Move|Replace|Wrap|Guard|Check|Set|Reset|Pass|Store|Cache"
    r"|Initialize|Extract|Rename) (?:the )?`?(?P<name>\w+).*?(?:\. |$)"
)
_TYPE = re.compile(r"^(fix|feat|perf)(\([^)]*\))?!?: *")
_MAX_CODE_LINES = 40
_MAX_COMMIT_WORDS = 250
_ABOUT_TESTING = re.compile(
    r"^(#+ *|\*\*)(test(s|ing| plan)?|checklist|how (was|has) .*tested)\b.*?(?=^#|\Z)"
    r"|^(test plan|tested):.*",
    re.I | re.S | re.M,
)
_NOT_PROSE = re.compile(
    r"([\w-]+-(by|id|revid|on|to)|Differential Revision|Reviewed By|Reviewers"
    r"|Subscribers|PR-URL|Related work items|Conflicts):"
    r"|See merge request |COPYBARA_|FUTURE_COPYBARA_"
    r"|Imported from GitHub PR |Merging this change closes |Merge [0-9a-f]{40} into "
    r"|\s*(\(cherry picked|[-*] \[[ x]\]|\.\. [\w-]+::|>>>|\$ |[-=~^]{3,}\s*$|#+ )",
    re.I,
)
_ITEM = re.compile(r"\s*(?:[-*+]\s+|-(?=[a-z]{3,}(?:ed|es) )|\d+\.\s+|(?=:\w[^:`]*:\s))")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`{:\[(#])")


def clean_title(title: str, secrets: ForbiddenText) -> str:
    title = re.sub(r"(?i)^(\W*(wip|draft|rfc)\b\W+)+", "", title)
    return _clean_sentences(title, secrets)


def clean_message(
    text: str,
    secrets: ForbiddenText,
    title: str = "",
    commits: Sequence[str] = (),
    source: str = "",
    internals: Sequence[str] = (),
) -> str:
    """Cleans the text of a PR or a commit, with the messages of the commits that it is made of.

    Those are listed in the text after a squash. Otherwise they are `commits`, oldest first.
    A sentence of theirs that names one of the fix's `internals` says how it works, and is dropped.
    """
    text = text.replace("\r\n", "\n")
    if listing := _SQUASHED_BY_GIT.search(text):
        messages = map(dedent, _COMMIT_HEADER.split(listing[0])[:0:-1])
        text, commits = text[: listing.start()], list(messages)
    elif listing := _INNER_COMMITS.search(text):
        messages_in_list = re.split(r"(?:\A|\n\n)\* (?![^\n]*\n[* ])", listing[0])
        text, commits = text[: listing.start()], messages_in_list
    own = clean_report(_ABOUT_TESTING.sub("", text), secrets, source)
    for order in _ORDER.finditer(own):
        if order["name"] in internals:
            own = own.replace(order[0], "").strip()
    stricter = secrets.replace(test_names=(*secrets.test_names, *internals))
    inner = _explanations(commits, stricter, f"{title} {own}", source)
    return "\n\n".join(filter(None, [own, *inner]))


def clean_report(text: str, secrets: ForbiddenText, source: str = "") -> str:
    """Cleans a text, and keeps the code in it that shows the symptom.

    Code that is quoted from `source`, the files that the fix edits, shows where the fix goes.
    """
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", text.replace("\r\n", "\n"))
    parts, position = [], 0
    quotable = {line.strip() for line in source.splitlines()}
    for block in _CODE.finditer(text):
        before, position = text[position : block.start()], block.end()
        language, code = block["language"] or "", dedent(block["fenced"] or block[0])
        lines = [line.strip() for line in code.splitlines() if re.search(r"\w", line)]
        parts.append(clean_text(before, secrets))
        if (
            0 < len(lines) <= _MAX_CODE_LINES
            and 2 * sum(line in quotable for line in lines) < len(lines)
            and language not in ("diff", "patch", "suggestion")
            and not (_LEADS_TO_A_FIX.search(before) or _NO_REPRODUCTION.search(code))
            and not ("```" in code or any(leaks(code, secrets)) or echoes(code, secrets))
        ):
            parts.append(f"```{language}\n{code.strip(chr(10))}\n```")
    return "\n\n".join(filter(None, [*parts, clean_text(text[position:], secrets)]))


def _explanations(
    commits: Sequence[str], secrets: ForbiddenText, said: str, source: str
) -> Iterator[str]:
    """Yields each paragraph of commit messages that adds to what is `said`, less any noise."""
    room = _MAX_COMMIT_WORDS
    for message in commits:
        subject, _, body = message.strip().partition("\n")
        subject = "" if _NOISE.search(subject) else _TYPE.sub("", subject)
        # A line that ends well before the margin is a sentence, with or without its full stop.
        body = re.sub(r"(?m)^([A-Z].{1,57}[\w`)])\n(?=[A-Z][a-z])", r"\1.\n", body)
        cleaned = clean_report(f"{subject}\n\n{_ABOUT_TESTING.sub('', body)}", secrets, source)
        paragraphs = re.findall(r"(?s)```.*?\n```|[^\n]+", cleaned)
        for paragraph, after in zip(paragraphs, [*paragraphs[1:], ""], strict=False):
            is_code, leads_to_code = paragraph.startswith("```"), after.startswith("```")
            kept = paragraph if is_code or leads_to_code else _news(paragraph, said, secrets)
            if kept and (room := room - len(kept.split())) >= 0:
                said += f" {kept}"
                yield kept


def _news(paragraph: str, said: str, secrets: ForbiddenText) -> str:
    """Returns the sentences of a paragraph that say something new about what the code does."""
    known, body = set(_stems(said)), paragraph.removeprefix("- ")
    kept = " ".join(
        sentence
        for sentence in sentences_of(body)
        if len(set(_stems(sentence)) - known) > 1 and not sentence.endswith(":")
        if not (is_boilerplate(sentence) or _SAYS_HOW.search(sentence) or echoes(sentence, secrets))
    )
    return f"- {kept}" if kept and body != paragraph else kept


def _stems(text: str) -> list[str]:
    return [word[:4] for word in re.findall(r"[^\W\d]{3,}", text.lower())]


def sentences_of(paragraph: str) -> list[str]:
    return _SENTENCE_END.split(paragraph.strip())


def clean_text(text: str, secrets: ForbiddenText) -> str:
    blocks = ((mark, _clean_sentences(body, secrets)) for mark, body in blocks_of(text))
    return "\n\n".join(f"{mark}{body}" for mark, body in blocks if body)


def blocks_of(text: str) -> Iterator[tuple[str, str]]:
    """Yields each paragraph and list item as its list mark and one line of text.

    Code is skipped.
    """
    blocks: list[tuple[str, list[str]]] = []
    is_open = in_code = False
    for line in _COMMENT_OR_CODE_BLOCK.sub("", text).expandtabs(4).splitlines():
        item = _ITEM.match(line)
        if not line.strip():
            is_open = in_code = False
        elif in_code or _NOT_PROSE.match(line):
            is_open, in_code = False, in_code or line.strip().startswith((">>>", "$ "))
        elif item:
            blocks.append(("- ", [line[item.end() :]]))
            is_open = True
        elif is_open:
            blocks[-1][1].append(line.strip())
        elif not line.startswith("   "):
            blocks.append(("", [line.strip()]))
            is_open = True
    return ((mark, " ".join(lines)) for mark, lines in blocks)


def _clean_sentences(text: str, secrets: ForbiddenText) -> str:
    """Removes references, thanks and markup, and drops each sentence that leaks the fix."""
    kept = []
    for original in sentences_of(text):
        sentence = original[:_MAX_SENTENCE_LENGTH]
        for pattern, replacement in _REWRITES:
            sentence = pattern.sub(replacement, sentence).strip()
        if re.search(r"\w", sentence) and not any(leaks(sentence, secrets)):
            lost_full_stop = original.endswith(".") and sentence[-1] not in ".!?"
            kept.append(f"{sentence}." if lost_full_stop else sentence)
    return " ".join(kept)
