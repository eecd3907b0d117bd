"""Areas, and narrowing the candidates to what a user asked for. Neither needs mining again."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache

from pathspec import PathSpec

from snowpr.config import Mining
from snowpr.errors import InputError
from snowpr.languages.layout import Layout, matcher, printable
from snowpr.mining.window import Window
from snowpr.records.change import Change, Drop

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


class Areas:
    def __init__(self, configured: Mapping[str, Sequence[str]], read: Callable[[str], str]) -> None:
        rules = [(pattern, name) for name, patterns in configured.items() for pattern in patterns]
        rules = rules or list(_owners(next(filter(None, map(read, _CODEOWNERS)), "")))
        self._names = [name for _, name in rules]
        self._spec = PathSpec.from_lines("gitignore", [pattern for pattern, _ in rules])
        self._of_path = cache(self._find)

    def of(self, paths: Sequence[str]) -> str:
        """The area that holds most of these paths."""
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
    """Each pattern with its first owner. One for the whole repository tells no areas apart."""
    section_owner = ""
    for line in text.splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if section := re.fullmatch(r"\^?\[[^\]]+\](?:\[\d+\])?(?:\s+(\S+).*)?", line):
            section_owner = section[1] or ""
        elif line:
            pattern, *owners = re.split(r"(?<!\\)\s+", line)
            if pattern.strip("*/") and not pattern.startswith("!") and not pattern.endswith("\\"):
                yield pattern, (owners[0] if owners else section_owner).lstrip("@")


class Scope:
    """Each option of the command replaces the config's setting of the same name."""

    def __init__(self, window: Window, settings: Mining, layout: Layout, areas: Areas) -> None:
        self._languages = [name.lower() for name in window.languages or settings.languages]
        self._paths = window.paths or settings.paths
        self._wanted_areas = [name.strip("@/") for name in window.areas or settings.areas]
        self._strict = window.strict or settings.strict
        self._areas = areas
        try:
            self._is_wanted = matcher(
                path.removeprefix(".") if path[:2] == "./" else path for path in self._paths
            )
        except ValueError as error:
            raise InputError(
                f"--path takes gitignore patterns: {error}.", "Try 'src/app/**'."
            ) from error
        known = sorted({language.name for language in layout.languages})
        for name in self._languages:
            if name not in known:
                nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
                message = f"There is no language {name!r}. The nearest is {nearest}."
                raise InputError(message, f"SnowPR reads: {', '.join(known)}.")

    def place(self, change: Change) -> Change:
        """The change with its area, and dropped if it is not what was asked for."""
        if change.traits is None:
            return change
        area = self._areas.of(change.source)
        drop = self._drop(change, change.traits.languages, area)
        if (area, drop) == (change.area, change.scope_drop):
            return change
        return change.replace(area=area, scope_drop=drop)

    def _drop(self, change: Change, languages: Sequence[str], area: str) -> Drop | None:
        if self._languages and not set(languages) & set(self._languages):
            evidence = f"Its fix is in {_listed(languages)}, not {_listed(self._languages)}."
            return Drop(rule="other-language", evidence=evidence)
        if self._paths and not any(map(self._is_wanted, change.source)):
            return Drop(
                rule="other-path", evidence=f"Its fix has no file in {_listed(self._paths)}."
            )
        wanted = self._wanted_areas
        if wanted and not any(f"{area}/".startswith(f"{name}/") for name in wanted):
            return Drop(rule="other-area", evidence=f"Its area is {area!r}, not {_listed(wanted)}.")
        if self._strict and not change.cases.added:
            return Drop(
                rule="no-added-case", evidence="It changes cases or their data, but adds none."
            )
        return None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "no known language"
