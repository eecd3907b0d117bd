"""Reads the manual's pages and their fenced blocks. CONTRIBUTING.md explains the conventions."""

import re
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(TOP)) for path in [*TOP.glob("*.md"), *TOP.glob("docs/**/*.md")]
)
_FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.M | re.S)


@dataclass(frozen=True)
class Command:
    line: str
    exit_code: int
    shown_output: str


@dataclass(frozen=True)
class Block:
    language: str
    attributes: dict[str, str]
    text: str

    @property
    def commands(self):
        if self.language == "sh":
            return [_command(line, "") for line in self.text.splitlines()]
        if self.language == "console":
            parts = re.split(r"(?m)^\$ ", self.text)[1:]
            return [_command(*part.split("\n", 1)) for part in parts]
        return []


def _command(line, shown_output):
    line, _, comment = line.partition("  # ")
    code = re.search(r"exits with (\d+)$", comment)
    return Command(line.strip(), int(code[1]) if code else 0, shown_output)


def read(page):
    return (TOP / page).read_text(encoding="utf-8")


def blocks(page):
    return [
        Block(language, dict(word.split("=") for word in attributes.split()), text)
        for language, attributes, text in _FENCE.findall(read(page))
    ]


def commands(page):
    return [command for block in blocks(page) for command in block.commands]


def prose(page):
    return _FENCE.sub("", read(page))


def anchors(page):
    """Returns the anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
