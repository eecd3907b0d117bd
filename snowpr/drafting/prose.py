"""Cleans what people wrote about a change, so that it neither links to the fix nor leaks it."""

import re
from collections.abc import Iterator

from snowpr.checks.leaks import leaks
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
# GitHub's squash message lists each inner commit as "* subject", with its body below.
_INNER_COMMITS = re.compile(r"(\A|\n\n(?=\* [^\n]*\n\n(.*\n\n)?\* ))\* [^\n]*(\n\n.*|\Z)", re.S)
_ABOUT_TESTING = re.compile(
    r"^(#+ *|\*\*)(test(s|ing| plan)?|checklist|how (was|has) .*tested)\b.*?(?=^#|\Z)"
    r"|^(test plan|tested|squashed commit of the following):.*",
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
_ITEM = re.compile(r"\s*(?:[-*+]\s+|\d+\.\s+|(?=:\w[^:`]*:\s))")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`{:\[(#])")


def clean_title(title: str, secrets: ForbiddenText) -> str:
    title = re.sub(r"(?i)^(\W*(wip|draft|rfc)\b\W+)+", "", title)
    return _clean_sentences(title, secrets)


def clean_message(text: str, secrets: ForbiddenText) -> str:
    """Cleans the text of a PR or a commit, and also drops its test plan and squashed commits."""
    return clean_text(_ABOUT_TESTING.sub("", _INNER_COMMITS.sub("", text)), secrets)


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
    for original in _SENTENCE_END.split(text.strip()):
        sentence = original[:_MAX_SENTENCE_LENGTH]
        for pattern, replacement in _REWRITES:
            sentence = pattern.sub(replacement, sentence).strip()
        if re.search(r"\w", sentence) and not any(leaks(sentence, secrets)):
            lost_full_stop = original.endswith(".") and sentence[-1] not in ".!?"
            kept.append(f"{sentence}." if lost_full_stop else sentence)
    return " ".join(kept)
