"""From a case as a report names it to its definition, so that mining's names can be matched."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from snowpr.git.store import Store, Tree
from snowpr.languages.registry import load_languages
from snowpr.records.change import CaseName, Entry
from snowpr.runners.junit import Reported
from snowpr.storage.data import Data

_KEPT_FILES = 4096
_MOST_NEARBY = 1000
_LOOKS_LIKE_TESTS = re.compile(r"(?i)test|spec")
_BY_CLASS = (".java", ".go", ".c", ".cc", ".cpp", ".cxx")
_HOLE = re.compile(r"\$\{[^{}]*\}|\$[\w.]+|%[a-z#]")
_STEM = re.compile(r"[^\[(/]*")


class Sources:
    """Reads each version of a file once, whichever trees it is in."""

    def __init__(self, store: Store, data: Data) -> None:
        self._store = store
        self._by_suffix = {end: one for one in load_languages(data) for end in one.suffixes}
        self._read = lru_cache(_KEPT_FILES)(self._case_names)

    def cases(self, tree: Tree, path: str) -> Sequence[str]:
        suffix = posixpath.splitext(path)[1]
        return self._read(suffix, tree.entries[path]) if suffix in self._by_suffix else ()

    def _case_names(self, suffix: str, entry: Entry) -> list[str]:
        found = self._by_suffix[suffix].definitions(self._store.read(entry))
        return [one.name for one in found if one.kind == "case"]


class Locator:
    def __init__(
        self, sources: Sources, tree: Tree, folder: str, files: Sequence[str] = ()
    ) -> None:
        """`folder` is where the unit is declared, and `files` are its own if they are known."""
        self._files = files
        self._sources = sources
        self._tree = tree
        self._folder = folder
        self._by_class = lru_cache(None)(self._files_of_class)

    def locate(self, case: Reported) -> tuple[CaseName, str]:
        """The definition, and what tells this case from others with the same one."""
        if self._files and not any(path.endswith(_BY_CLASS) for path in self._files):
            return self._by_words(case)
        stem = match[0] if (match := _STEM.match(case.name)) else ""
        variant = case.name[len(stem) :].removeprefix("()")
        # googletest has Prefix/Suite/0, and Java has package.Outer$Inner.
        parts = case.classname.rpartition(".")[2].replace("$", ".").split("/")
        file = posixpath.normpath(case.file)
        own = [file] if file in self._tree else self._by_class(case.classname)
        for path, name in self._cases(own):
            if name == stem or any(name == f"{part}.{stem}" for part in parts):
                rest = "".join(f"/{one}" for one in parts if not name.startswith(f"{one}."))
                return CaseName(path=path, name=name), (rest if parts[1:] else "") + variant
        for path, name in self._cases(self._files) if own and self._files else ():
            if path not in own and name.endswith(f".{stem}"):
                # It is inherited.
                return CaseName(path=path, name=name), f"/{parts[-1]}{variant}"
        path = next(iter(own or self._files), self._folder)
        return CaseName(path=path, name=f"{parts[-1]}.{stem}".removeprefix(".")), variant

    def _by_words(self, case: Reported) -> tuple[CaseName, str]:
        """Tools join titles and modules in ways of their own, and fill in the holes of a title."""
        spelled, own = _words(f"{case.classname} {case.name}"), _words(case.name)

        def fit(found: tuple[CaseName, list[str]]) -> tuple[int, int]:
            place = _words(posixpath.splitext(found[0].path)[0]).split()
            return sum(map(len, found[1])), sum(f" {word} " in spelled for word in place)

        fitting = [one for one in self._spellings if all(part in spelled for part in one[1])]
        if not fitting:
            # Some tools report a case without its suites.
            fitting = [one for one in self._spellings if one[1] and one[1][-1].endswith(own)]
        if not fitting:
            return CaseName(path=self._files[0], name=case.name), case.name
        source, parts = max(fitting, key=fit)
        return source, "" if len(parts) == 1 and spelled.endswith(parts[0]) else case.name

    @cached_property
    def _spellings(self) -> list[tuple[CaseName, list[str]]]:
        return [
            (CaseName(path=path, name=name), [*filter(str.strip, map(_words, _HOLE.split(name)))])
            for path, name in self._cases(self._files)
        ]

    def _cases(self, own: Sequence[str]) -> Iterator[tuple[str, str]]:
        for path in own or self._files or self._nearby:
            yield from ((path, name) for name in self._sources.cases(self._tree, path))

    def _files_of_class(self, classname: str) -> list[str]:
        name = classname.partition("$")[0].replace(".", "/") + ".java"
        found = self._java[posixpath.basename(name)]
        fitting = (path for path in found if f"/{path}".endswith(f"/{name}"))
        return sorted(fitting, key=lambda path: not path.startswith(self._folder))[:1]

    @cached_property
    def _java(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tree:
            if path.endswith(".java"):
                found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _nearby(self) -> list[str]:
        """The likely test files in and below the folder, the shallowest first."""
        prefix = f"{self._folder}/".lstrip("/")
        below = (path for path in self._tree if path.startswith(prefix))
        likely = filter(_LOOKS_LIKE_TESTS.search, below)
        return sorted(likely, key=lambda path: path.count("/"))[:_MOST_NEARBY]


def _words(text: str) -> str:
    return " {} ".format(" ".join(re.findall(r"[^\s.:>]+", re.sub(r"[\[(]", r" \g<0>", text))))
