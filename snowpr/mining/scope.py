"""Gives each candidate its area, and filters the candidates. Neither needs mining again."""

from collections.abc import Sequence
from difflib import get_close_matches

from snowpr.benchmark.areas import AreaMap
from snowpr.config import Mining
from snowpr.errors import InputError
from snowpr.languages.layout import Layout, matcher
from snowpr.mining.window import Window
from snowpr.records.change import Change, Drop


class Scope:
    """The filters by language, path and area. A command's option replaces the config's setting."""

    def __init__(self, window: Window, settings: Mining, layout: Layout, areas: AreaMap) -> None:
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

    def apply(self, change: Change) -> Change:
        """Returns the change with its area, and dropped if a filter leaves it out."""
        if change.traits is None:
            return change
        area = self._areas.of(change.source)
        drop = None if change.own_drop else self._drop(change, change.traits.languages, area)
        if (area, drop) == (change.area, change.scope_drop):
            return change
        return change.replace(area=area, scope_drop=drop)

    def _drop(self, change: Change, languages: Sequence[str], area: str) -> Drop | None:
        if self._languages and not set(languages) & set(self._languages):
            evidence = f"Its fix is in {_listed(languages)}, not {_listed(self._languages)}."
            return Drop(rule="other-language", evidence=evidence)
        if self._paths and not any(map(self._is_wanted, change.source)):
            evidence = f"Its fix has no file in {_listed(self._paths)}."
            return Drop(rule="other-path", evidence=evidence)
        wanted = self._wanted_areas
        if wanted and not any(f"{area}/".startswith(f"{name}/") for name in wanted):
            return Drop(rule="other-area", evidence=f"Its area is {area!r}, not {_listed(wanted)}.")
        if self._strict and not change.cases.added:
            evidence = "It changes cases or their data, but adds none."
            return Drop(rule="no-added-case", evidence=evidence)
        return None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "no known language"
