"""Finds the coding agents that had a hand in a change, by the marks that they leave on it."""

import re
from collections.abc import Iterable

from snowpr.mining.landings import Landing
from snowpr.records.base import Record
from snowpr.storage.data import DataFiles

_CO_AUTHOR = re.compile(r"(?im)^\W*co-(?:authored|developed)[- ]by: *(.+?)\s*$")
# Only at the start of a line: in a sentence, a tool is more often the subject of the change.
_TOOL = re.compile(
    r"(?im)^\W*(?:(?:assisted|generated|made)-(?:by|with):|(?:generated|made) (?:by|with)) +(.+)"
)
_MERGED_BRANCH = re.compile(
    r"(?:Merge pull request #\d+ from [^/\s]+/|Merge [\w -]*branch '(?:origin/)?|Merged in )"
    r"([^\s']+)"
)

Patterns = tuple[re.Pattern[str], ...]


class AgentMarks(Record):
    """One table of mining/agents.toml, which explains each key."""

    accounts: Patterns = ()
    tools: Patterns = ()
    lines: Patterns = ()
    branches: Patterns = ()
    labels: Patterns = ()


class _MarksFile(Record):
    agents: dict[str, AgentMarks]


class AgentFinder:
    """Names the agents whose marks a change bears."""

    def __init__(self, data: DataFiles) -> None:
        self._marks = {
            name: AgentMarks(
                accounts=_in_any_case(marks.accounts),
                tools=_in_any_case(marks.tools),
                lines=_in_any_case(marks.lines),
                branches=marks.branches,
                labels=_in_any_case(marks.labels),
            )
            for name, marks in data.record("mining/agents.toml", _MarksFile).agents.items()
        }

    def written_by(self, landing: Landing) -> tuple[str, ...]:
        commits, pull = (landing.commit, *landing.inner), landing.pull
        text = "\n".join([*(commit.message for commit in commits), pull.text if pull else ""])
        accounts = {*(commit.author for commit in commits), *_CO_AUTHOR.findall(text)}
        tools = [re.sub(r"[\[\]*`]", "", tool).strip() for tool in _TOOL.findall(text)]
        merge = _MERGED_BRANCH.match(landing.commit.message)
        branch = (pull and pull.branch) or (merge[1] if merge else "")
        accounts.add(pull.author if pull else "")
        labels = pull.labels if pull else ()
        return tuple(
            name
            for name, marks in self._marks.items()
            if any(pattern.search(account) for pattern in marks.accounts for account in accounts)
            or any(pattern.match(tool) for pattern in marks.tools for tool in tools)
            or any(pattern.search(text) for pattern in marks.lines)
            or any(pattern.match(branch) for pattern in marks.branches)
            or any(pattern.fullmatch(label) for pattern in marks.labels for label in labels)
        )


def _in_any_case(patterns: Iterable[re.Pattern[str]]) -> Patterns:
    return tuple(re.compile(old.pattern, re.IGNORECASE | re.MULTILINE) for old in patterns)
