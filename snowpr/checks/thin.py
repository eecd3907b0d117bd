"""Tells whether a description says enough to solve a task from, or gives all its answers away."""

import re

from snowpr.languages.markdown import fenced, prose
from snowpr.languages.wording import has_words
from snowpr.records.demands import Demands

# What the template writes from the tests says what to call things, not what they should do.
_GENERATED = re.compile(
    r"^## (Interface|Wording|Dependencies|Build|Reserved|Examples?)\n(?:(?!## ).*\n?)*", re.M
)
_DOCS = re.compile(r"^  .*", re.M)
# Chinese and Japanese have about two characters a word, and no spaces.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w{2,}")
_FILLER = re.compile(
    "the|an|and|or|but|if|of|to|in|on|at|by|for|from|with|as|is|are|was|were|be|been|ha(s|ve|d)"
    "|do|does|did|it|its|th(is|at|ese|ose|ere)|we|you|my|our|your|not|no|so|all|any|some|also|now"
    "|will|can|should|would|which|what|here|more|new|other|please|before|after|where|when|needs?"
)
# Words about the work on a change, which say nothing of what the code should do.
_PROCESS = re.compile(
    "(pr|mr|pull|request|patch|commit|branch|merg|rebas|squash|backport|cherry|pick|releas|version"
    "|review|reviewer|feedback|comment|address|suggestion|nit|approv|ticket|jira|issue|bug|bugfix"
    "|fix|fixup|hotfix|chang|changelog|entry|updat|add|apply|improv|improvement|tweak|minor|small"
    "|various|misc|cleanup|clean|up|refactor|typo|lint|linter|wip|work|progress|test|unit|ci|pass"
    "|coverage|doc|documentation|readme|check|checklist|contribut|guideline|guide|follow|style"
    "|code|project|description|summary|detail|relat|link|break|typ|feature|local|locally|ensur"
    "|mak|made|sure|read|thank|screenshot|applicable|necessary|exist|submit|self|perform|chore"
    "|functional|regression|introduc|earlier|discuss|se|per|first|initial|try|attempt|again|oop|main|master|conflict)(e|s|es|d|ed|ing)?"
)
_SHOWS_A_RESULT = re.compile(
    r"(?im)assert|expect|require|\bt\.(Error|Fatal)|raises|should"
    r"|(#|//) ?(=>|->)|^ *(>>>|\$) .*\n.+"
)
# One example cannot stand for more tests than this.
_TESTS_AN_EXAMPLE = 4


def prose_words(description: str) -> int:
    """Counts the different words of the sentences that say what the code does or should do."""
    text = _GENERATED.sub(
        lambda part: "\n".join([*_DOCS.findall(part[0]), ""]), prose(description) + "\n"
    )
    sentences = re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*#])", re.sub(r"(?m)^## .*", "", text))
    telling = (sentence for sentence in sentences if not is_boilerplate(sentence))
    return len({word for sentence in telling for word in _WORD.findall(sentence.lower())})


def is_boilerplate(sentence: str) -> bool:
    """Whether a sentence is about the work on a change, as "Address review comments" is."""
    words = [word for word in _WORD.findall(sentence.lower()) if not _FILLER.fullmatch(word)]
    about_work = sum(bool(_PROCESS.fullmatch(word)) for word in words)
    return about_work >= 2 * (len(words) - about_work) and "`" not in sentence


def is_pinned(description: str, demands: Demands) -> bool:
    """Whether the description's examples show the behaviour that the new cases check."""
    examples = sum(bool(_SHOWS_A_RESULT.search(code)) for _, code in fenced(description))
    return examples * _TESTS_AN_EXAMPLE >= max(demands.tests, 1) and all(
        has_words(description, text) for text in demands.expected
    )


def shows_all(description: str, demands: Demands) -> bool:
    """Whether the description has every input and result that the new cases check."""
    return bool(demands.checked) and all(has_words(description, text) for text in demands.checked)
