"""Works out the commands with which a project runs one static tool."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from snowpr.git.store import Tree
from snowpr.languages.layout import Matcher
from snowpr.runners.static.scripts import CommandLine, hooks
from snowpr.runners.static.tools import StaticTool

# What may stand before a tool's name, as in `uv run --group typing mypy`.
_LAUNCHER = re.compile(
    r"(\w+=\S* )*(\S*/)?"
    r"((uv|poetry|pdm|hatch|pipenv|pipx|pixi) run( -\S+( [^-]\S*)?)*( --)? |uvx( -\S+( [^-]\S*)?)* "
    r"|(npx|yarn|pnpm)( exec| run)?( -\S+)* |npm exec( --)? )?(\S*python[\d.]* -m )?"
)
_NOT_SOURCES = ("docs", "doc", "examples", "example", "benchmarks", "scripts", "setup.py")


def command_candidates(
    tool: StaticTool,
    tree: Tree,
    folder: str,
    files: Sequence[Sequence[CommandLine]],
    is_test: Matcher,
) -> Iterator[list[str]]:
    """Yields sets of commands to try, or nothing if the project does not use the tool.

    First come the sets that the project's files spell out, one for each file, and then guesses.
    """
    is_used, options = folder in tool.marked_folders(tree), [""]
    for lines in files:
        parsed = (_arguments(tool, line.words) for line in lines if line.folder == folder)
        named = [shlex.join(arguments) for arguments in parsed if arguments is not None]
        commands = [_command(tool, arguments) for arguments in named]
        if commands := [text for text in commands if not (tool.never and tool.never.search(text))]:
            is_used = True
            yield list(dict.fromkeys(commands))
            # Such a command may have had its files from a variable, or from pre-commit.
            options[:0] = [arguments for arguments in named if arguments.startswith("-")][:1]
    targets = [*tool.defaults]
    for hook in (hook for hook in hooks(tree) if hook.id in tool.hooks and not folder):
        is_used = True
        options.insert(
            -1, shlex.join(tool.hook_arguments if hook.arguments is None else hook.arguments)
        )
        paths = (path.strip("/") for path in re.findall(r"[\w/-]+", hook.files))
        if folders := [path for path in paths if any(file.startswith(f"{path}/") for file in tree)]:
            targets.insert(0, shlex.join(folders))
    if is_used:
        sources = shlex.join(_python_sources(tree, folder, is_test))
        for arguments in (f"{first} {target}" for first in options for target in targets):
            yield [_command(tool, arguments.replace("{sources}", sources))]


def _arguments(tool: StaticTool, words: Sequence[str]) -> Sequence[str] | None:
    """Returns the tool's arguments in a command, or None if the command does not run the tool."""
    words = [word for word in words if not word.startswith("+")]  # As in `cargo +nightly fmt`.
    for place, word in enumerate(words):
        end = place + len(tool.starts)
        starts = (posixpath.basename(word), *words[place + 1 : end])
        before = "".join(f"{earlier} " for earlier in words[:place])
        if starts == tool.starts and _LAUNCHER.fullmatch(before):
            is_query = {"--version", "--help"}.intersection(words)
            return None if is_query else words[end:]
    return None


def _command(tool: StaticTool, arguments: str) -> str:
    if tool.drops:
        arguments = re.sub(rf"(?<!\S)(?:{tool.drops.pattern})(?!\S)", "", arguments)
    added = [word for word, needless in tool.adds.items() if not needless.search(f" {arguments}")]
    return shlex.join([*tool.starts, *added, *shlex.split(arguments)])


def _python_sources(tree: Tree, folder: str, is_test: Matcher) -> list[str]:
    """Returns `src`, or else the packages at the top of the folder, or else its modules."""
    prefix = f"{folder}/".lstrip("/")
    code = (path for path in tree if path.startswith(prefix) and path.endswith(".py"))
    paths = [path.removeprefix(prefix).split("/") for path in code if not is_test(path)]
    paths = [parts for parts in paths if parts[0] not in _NOT_SOURCES]
    return sorted(
        {parts[0] for parts in paths if parts[0] == "src"}
        or {parts[0] for parts in paths if parts[1:] == ["__init__.py"]}
        or {parts[0] for parts in paths if not parts[1:]}
    )
