"""Assigns files to areas of a repository, by the config, by CODEOWNERS or by their folders."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from pathspec import PathSpec

from snowpr.languages.layout import printable

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


class AreaMap:
    """Maps paths to the names of areas. `read` gives the text of a file in the repository."""

    def __init__(self, configured: Mapping[str, Sequence[str]], read: Callable[[str], str]) -> None:
        rules = [(pattern, name) for name, patterns in configured.items() for pattern in patterns]
        rules = rules or list(_owners(next(filter(None, map(read, _CODEOWNERS)), "")))
        self._names = [name for _, name in rules]
        self._spec = PathSpec.from_lines("gitignore", [pattern for pattern, _ in rules])
        self._of_path = cache(self._find)

    def of(self, paths: Sequence[str]) -> str:
        """Returns the area that holds most of these paths."""
        counts = Counter(map(self._of_path, paths))
        return max(counts, key=counts.__getitem__, default="")

    def _find(self, path: str) -> str:
        """As in CODEOWNERS, the last pattern that matches wins. With none, the top two folders."""
        if self._names:
            match = self._spec.check_file(printable(path))
            if match.include and match.index is not None and self._names[match.index]:
                return self._names[match.index]
        return "/".join(path.split("/")[:-1][:2]) or "."


def _owners(text: str) -> Iterator[tuple[str, str]]:
    """Yields each pattern with its first owner, but no catch-all, which tells no areas apart."""
    section_owner = ""
    for line in text.splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if section := re.fullmatch(r"\^?\[[^\]]+\](?:\[\d+\])?(?:\s+(\S+).*)?", line):
            section_owner = section[1] or ""
        elif line:
            pattern, *owners = re.split(r"(?<!\\)\s+", line)
            if pattern.strip("*/") and not pattern.startswith("!") and not pattern.endswith("\\"):
                yield pattern, (owners[0] if owners else section_owner).lstrip("@")
