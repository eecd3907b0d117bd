"""Read-only tools over two trees. They see git's objects, and never this machine's files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from snowpr.git.command import GitError
from snowpr.git.store import Store
from snowpr.llm.agent import Tool
from snowpr.llm.messages import Form
from snowpr.llm.model import Unusable
from snowpr.storage.files import decode

Version = Literal["base", "merged"]

_MOST_FILES = 30
_MOST_MATCHES = 60
_MOST_ENTRIES = 300
_LONGEST_LINE = 300
_LONGEST_NAME = 255
_LONGEST_WORD = 1000
_LARGEST_FILE = 5_000_000
_VERSION = "`base` is before the change, and `merged` is after it."


class Search(Form):
    """Finds the lines that hold a literal text. It is no regular expression, and case matters."""

    text: str
    path: str = Field(default="", description="A folder, a file, or a pattern such as `*.py`.")
    version: Version = Field(default="base", description=_VERSION)


class Read(Form):
    """Shows lines of a file, each after its number, or lists a folder."""

    path: str = Field(description="From the top of the repository, which is `.`.")
    version: Version = Field(default="base", description=_VERSION)
    start: int = Field(default=1, description="The first line.")
    lines: int = 200


class Diff(Form):
    """Shows what the change did to one file. Use it where that was left out."""

    path: str
    start: int = Field(default=1, description="The first line of the diff to show.")


@dataclass(frozen=True)
class Library:
    store: Store
    trees: Mapping[Version, str]

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            Tool("search", Search, self.search),
            Tool("read", Read, self.read),
            Tool("diff", Diff, self.diff),
        ]

    def search(self, asked: Search) -> str:
        if not asked.text.strip():
            raise Unusable("Give some text to look for.")
        tree, path = self.trees[asked.version], inside(asked.path)
        place = f":(top){path.replace('**/', '*')}" if "*" in path else _exactly(path)
        grep = ("grep", "-I", "-F", "-z", "-e", _word(asked.text))
        found = self._git(*grep, "-l", tree, "--", place).split(b"\0")[:-1]
        files = [one.decode(errors="surrogateescape").removeprefix(f"{tree}:") for one in found]
        if not files:
            if path and not self._git("grep", "-l", "-e", "", tree, "--", place):
                raise Unusable(f"No file in {asked.version} matches {path}.")
            return f"No line in {asked.version} holds it."
        rows = self._git(*grep, "-n", tree, "--", *map(_exactly, files[:_MOST_FILES])).split(b"\n")[
            :-1
        ]
        shown = [
            _clipped(decode(row).removeprefix(f"{tree}:").replace("\0", ":").rstrip())
            for row in rows[:_MOST_MATCHES]
        ]
        if len(files) > _MOST_FILES or len(rows) > _MOST_MATCHES:
            shown.append(
                f"[There are more, in {len(files)} files in all. Narrow `path` or `text`.]"
            )
        return "\n".join(shown)

    def read(self, asked: Read) -> str:
        tree, path = self.trees[asked.version], inside(asked.path)
        about = (
            self._git("ls-tree", "--long", tree, "--", _exactly(path)).split()
            if path
            else [b"", b"tree"]
        )
        if not about:
            raise Unusable(f"There is no {path} in {asked.version}.")
        if about[1] == b"tree":
            return self._listing(f"{tree}:{path}")
        if about[1] != b"blob" or not about[3].isdigit() or int(about[3]) > _LARGEST_FILE:
            raise Unusable("That is a submodule, or too large to read.")
        if b"\0" in (content := self._git("cat-file", "blob", about[2].decode())):
            raise Unusable("That file is binary.")
        lines, start = decode(content).removesuffix("\n").split("\n"), max(asked.start, 1)
        chosen = enumerate(lines[start - 1 : start - 1 + max(asked.lines, 1)], start)
        numbered = (f"{number}\t{_clipped(line)}" for number, line in chosen)
        return "\n".join([f"[{path} has {len(lines)} lines.]", *numbered])

    def diff(self, asked: Diff) -> str:
        trees = (self.trees["base"], self.trees["merged"])
        patch = self._git("diff-tree", "--patch", *trees, "--", _exactly(inside(asked.path)))
        return (
            "\n".join(map(_clipped, decode(patch).splitlines()[max(asked.start - 1, 0) :]))
            or "The change leaves it alone."
        )

    def _listing(self, folder: str) -> str:
        rows = (
            decode(row).partition("\t") for row in self._git("ls-tree", "-z", folder).split(b"\0")
        )
        names = [name + "/" * (" tree " in about) for about, _, name in rows if name]
        more = [f"[And {len(names) - _MOST_ENTRIES} more.]"] if names[_MOST_ENTRIES:] else []
        return "\n".join([*names[:_MOST_ENTRIES], *more])

    def _git(self, *arguments: str) -> bytes:
        try:
            return self.store.git(*arguments, ok=(0, 1))
        except GitError as error:
            raise Unusable(f"git says: {error.said}.") from error


def inside(path: str) -> str:
    """From the top of the repository, which itself is the empty path."""
    parts = [part for part in _word(path).strip().split("/") if part not in ("", ".")]
    if ".." in parts or ".git" in map(str.lower, parts):
        raise Unusable("A path starts at the top of the repository, and stays in its files.")
    if any(len(part.encode()) > _LONGEST_NAME for part in parts):
        raise Unusable("No file can have so long a name.")
    return "/".join(parts)


def _exactly(path: str) -> str:
    return f":(literal){path}" if path else "."


def _word(text: str) -> str:
    if len(text) > _LONGEST_WORD or not text.replace("\t", "").isprintable():
        raise Unusable(f"Give one line of text, of up to {_LONGEST_WORD} characters.")
    return text


def _clipped(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} […]"
