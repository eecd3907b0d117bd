"""Read-only tools over two trees. They see git's objects, and never this machine's files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from snowpr.git.command import GitError
from snowpr.git.store import Store
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import UnusableReply
from snowpr.llm.tool_loop import Tool
from snowpr.prompt_context.fitting import clipped
from snowpr.storage.files import decode

Version = Literal["base", "merged"]

_MAX_FILES = 30
_MAX_MATCHES = 60
# With so few matches, a model is after a definition, and would spend a step on reading it.
_FEW_MATCHES, _LINES_AFTER = 4, 12
_MAX_ENTRIES = 300
_MAX_NAME_BYTES = 255
_MAX_ARGUMENT_LENGTH = 1000
_MAX_FILE_BYTES = 5_000_000
_VERSION = "`base` is before the change, and `merged` is after it."


class Search(LlmSchema):
    """Finds the lines that hold a literal text. It is no regular expression, and case matters.

    If only a few lines hold it, the lines after each are shown too.
    """

    text: str
    path: str = Field(default="", description="A folder, a file, or a pattern such as `*.py`.")
    version: Version = Field(default="base", description=_VERSION)


class Read(LlmSchema):
    """Shows lines of a file, each after its number, or lists a folder."""

    path: str = Field(description="From the top of the repository, which is `.`.")
    version: Version = Field(default="base", description=_VERSION)
    start: int = Field(default=1, description="The first line.")
    lines: int = 200


class Diff(LlmSchema):
    """Shows what the change did to one file. Use it where that was left out."""

    path: str
    start: int = Field(default=1, description="The first line of the diff to show.")


@dataclass(frozen=True)
class RepositoryTools:
    """The `search`, `read` and `diff` tools, over the trees before and after a change."""

    store: Store
    trees: Mapping[Version, str]

    @property
    def tools(self) -> list[Tool[Any]]:
        trees = {str(version): oid for version, oid in self.trees.items()}
        return [
            Tool("search", Search, self.search, trees),
            Tool("read", Read, self.read, trees),
            Tool("diff", Diff, self.diff, trees),
        ]

    def search(self, arguments: Search) -> str:
        if not arguments.text.strip():
            raise UnusableReply("Give some text to look for.")
        tree, path = self.trees[arguments.version], repository_path(arguments.path)
        pathspec = f":(top){path.replace('**/', '*')}" if "*" in path else _literal_pathspec(path)
        grep = ("grep", "-I", "-F", "-z", "-e", _single_line(arguments.text))
        matches = self._git(*grep, "-l", tree, "--", pathspec).split(b"\0")[:-1]
        files = [
            match.decode(errors="surrogateescape").removeprefix(f"{tree}:") for match in matches
        ]
        if not files:
            if path and not self._git("grep", "-l", "-e", "", tree, "--", pathspec):
                raise UnusableReply(f"No file in {arguments.version} matches {path}.")
            return f"No line in {arguments.version} holds it."
        where = ("-n", tree, "--", *map(_literal_pathspec, files[:_MAX_FILES]))
        rows = self._git(*grep, *where).split(b"\n")[:-1]
        if len(rows) <= _FEW_MATCHES:
            rows = self._git(*grep, f"-A{_LINES_AFTER}", *where).split(b"\n")[:-1]
        shown = [
            clipped(decode(row).removeprefix(f"{tree}:").replace("\0", ":").rstrip())
            for row in rows[:_MAX_MATCHES]
        ]
        if len(files) > _MAX_FILES or len(rows) > _MAX_MATCHES:
            shown.append(
                f"[There are more, in {len(files)} files in all. Narrow `path` or `text`.]"
            )
        return "\n".join(shown)

    def read(self, arguments: Read) -> str:
        tree, path = self.trees[arguments.version], repository_path(arguments.path)
        entry = (
            self._git("ls-tree", "--long", tree, "--", _literal_pathspec(path)).split()
            if path
            else [b"", b"tree"]
        )
        if not entry:
            raise UnusableReply(f"There is no {path} in {arguments.version}.")
        if entry[1] == b"tree":
            return self._listing(f"{tree}:{path}")
        if entry[1] != b"blob" or not entry[3].isdigit() or int(entry[3]) > _MAX_FILE_BYTES:
            raise UnusableReply("That is a submodule, or too large to read.")
        if b"\0" in (content := self._git("cat-file", "blob", entry[2].decode())):
            raise UnusableReply("That file is binary.")
        lines, start = decode(content).removesuffix("\n").split("\n"), max(arguments.start, 1)
        chosen = enumerate(lines[start - 1 : start - 1 + max(arguments.lines, 1)], start)
        numbered = (f"{number}\t{clipped(line)}" for number, line in chosen)
        return "\n".join([f"[{path} has {len(lines)} lines.]", *numbered])

    def diff(self, arguments: Diff) -> str:
        trees = (self.trees["base"], self.trees["merged"])
        patch = self._git(
            "diff-tree", "--patch", *trees, "--", _literal_pathspec(repository_path(arguments.path))
        )
        return (
            "\n".join(map(clipped, decode(patch).splitlines()[max(arguments.start - 1, 0) :]))
            or "The change leaves it alone."
        )

    def _listing(self, folder: str) -> str:
        rows = (
            decode(row).partition("\t") for row in self._git("ls-tree", "-z", folder).split(b"\0")
        )
        names = [f"{name}/" if " tree " in entry else name for entry, _, name in rows if name]
        more = [f"[And {len(names) - _MAX_ENTRIES} more.]"] if names[_MAX_ENTRIES:] else []
        return "\n".join([*names[:_MAX_ENTRIES], *more])

    def _git(self, *arguments: str) -> bytes:
        try:
            return self.store.git(*arguments, ok=(0, 1))
        except GitError as error:
            raise UnusableReply(f"git says: {error.cause}.") from error


def repository_path(path: str) -> str:
    """Normalises a path from the repository's top, which is "". It refuses one that leaves it."""
    parts = [part for part in _single_line(path).strip().split("/") if part not in ("", ".")]
    if ".." in parts or ".git" in map(str.lower, parts):
        raise UnusableReply("A path starts at the top of the repository, and stays in its files.")
    if any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        raise UnusableReply("No file can have so long a name.")
    return "/".join(parts)


def _literal_pathspec(path: str) -> str:
    return f":(literal){path}" if path else "."


def _single_line(text: str) -> str:
    if len(text) > _MAX_ARGUMENT_LENGTH or not text.replace("\t", "").isprintable():
        raise UnusableReply(f"Give one line of text, of up to {_MAX_ARGUMENT_LENGTH} characters.")
    return text
