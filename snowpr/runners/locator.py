"""Finds where a reported case is defined, so that it can be matched with the cases mining saw."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from snowpr.git.store import Store, Tree
from snowpr.languages.registry import load_languages
from snowpr.records.change import CaseName, Entry
from snowpr.records.run import CaseResult
from snowpr.runners.junit import ReportedCase
from snowpr.storage.data import DataFiles

_CACHED_FILES = 4096
_MOST_NEARBY = 1000
_LOOKS_LIKE_TESTS = re.compile(r"(?i)test|spec")
_BY_CLASS = (".java", ".go", ".c", ".cc", ".cpp", ".cxx")
_PLACEHOLDER = re.compile(r"\$\{[^{}]*\}|\$[\w.]+|%[a-z#]")
_STEM = re.compile(r"[^\[(/]*")


class CaseIndex:
    """Lists the cases that a file defines. It parses each version of a file only once."""

    def __init__(self, store: Store, data: DataFiles) -> None:
        self._store = store
        self._by_suffix = {
            suffix: language for language in load_languages(data) for suffix in language.suffixes
        }
        self._read = lru_cache(_CACHED_FILES)(self._case_names)

    def cases(self, tree: Tree, path: str) -> Sequence[str]:
        suffix = posixpath.splitext(path)[1]
        return self._read(suffix, tree.entries[path]) if suffix in self._by_suffix else ()

    def _case_names(self, suffix: str, entry: Entry) -> list[str]:
        definitions = self._by_suffix[suffix].definitions(self._store.read(entry))
        return [definition.name for definition in definitions if definition.kind == "case"]


class CaseLocator:
    """Finds the definitions of the cases that one unit reported."""

    def __init__(
        self, case_index: CaseIndex, tree: Tree, folder: str, files: Sequence[str] = ()
    ) -> None:
        """`folder` is where the unit is declared, and `files` are its own if they are known."""
        self._files = files
        self._case_index = case_index
        self._tree = tree
        self._folder = folder
        self._by_class = lru_cache(None)(self._files_of_class)

    def result(self, case_id: str, unit: str, case: ReportedCase) -> CaseResult:
        source, variant = self._locate(case)
        return CaseResult(
            id=case_id,
            unit=unit,
            source=source,
            variant=variant,
            outcome=case.outcome,
            seconds=case.seconds,
            message=case.message,
        )

    def _locate(self, case: ReportedCase) -> tuple[CaseName, str]:
        """Returns the case's definition, and its variant, such as the parameters it ran with."""
        if self._files and not any(path.endswith(_BY_CLASS) for path in self._files):
            return self._by_words(case)
        stem = match[0] if (match := _STEM.match(case.name)) else ""
        variant = case.name[len(stem) :].removeprefix("()")
        # googletest has Prefix/Suite/0, and Java has package.Outer$Inner.
        parts = case.classname.rpartition(".")[2].replace("$", ".").split("/")
        file = posixpath.normpath(case.file)
        class_files = [file] if file in self._tree else self._by_class(case.classname)
        for path, name in self._cases(class_files):
            if name == stem or any(name == f"{part}.{stem}" for part in parts):
                rest = "".join(f"/{part}" for part in parts if not name.startswith(f"{part}."))
                return CaseName(path=path, name=name), (rest if parts[1:] else "") + variant
        for path, name in self._cases(self._files) if class_files and self._files else ():
            if path not in class_files and name.endswith(f".{stem}"):
                # It is inherited.
                return CaseName(path=path, name=name), f"/{parts[-1]}{variant}"
        path = next(iter(class_files or self._files), self._folder)
        return CaseName(path=path, name=f"{parts[-1]}.{stem}".removeprefix(".")), variant

    def _by_words(self, case: ReportedCase) -> tuple[CaseName, str]:
        """Matches by words, since tools join titles in their own ways and fill in placeholders."""
        full_name, title = _words(f"{case.classname} {case.name}"), _words(case.name)

        def score(source: CaseName) -> tuple[int, int]:
            words = _words(posixpath.splitext(source.path)[0]).split()
            return sum(map(len, fixed[source])), sum(f" {word} " in full_name for word in words)

        fixed = self._fixed_parts
        matches = [source for source in fixed if all(part in full_name for part in fixed[source])]
        if not matches:
            # Some tools report a case without its suites.
            matches = [src for src, parts in fixed.items() if parts and parts[-1].endswith(title)]
        if not matches:
            return CaseName(path=self._files[0], name=case.name), case.name
        parts = fixed[best := max(matches, key=score)]
        return best, "" if len(parts) == 1 and full_name.endswith(parts[0]) else case.name

    @cached_property
    def _fixed_parts(self) -> dict[CaseName, list[str]]:
        """For each definition, the parts of its name between the placeholders."""
        return {
            CaseName(path=path, name=name): [
                *filter(str.strip, map(_words, _PLACEHOLDER.split(name)))
            ]
            for path, name in self._cases(self._files)
        }

    def _cases(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        for path in paths or self._files or self._nearby:
            yield from ((path, name) for name in self._case_index.cases(self._tree, path))

    def _files_of_class(self, classname: str) -> list[str]:
        name = classname.partition("$")[0].replace(".", "/") + ".java"
        candidates = self._java_files[posixpath.basename(name)]
        matches = (path for path in candidates if f"/{path}".endswith(f"/{name}"))
        return sorted(matches, key=lambda path: not path.startswith(self._folder))[:1]

    @cached_property
    def _java_files(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self._tree:
            if path.endswith(".java"):
                by_name[path.rpartition("/")[2]].append(path)
        return by_name

    @cached_property
    def _nearby(self) -> list[str]:
        """The likely test files in and below the folder, the shallowest first."""
        prefix = f"{self._folder}/".lstrip("/")
        below = (path for path in self._tree if path.startswith(prefix))
        likely = filter(_LOOKS_LIKE_TESTS.search, below)
        return sorted(likely, key=lambda path: path.count("/"))[:_MOST_NEARBY]


def _words(text: str) -> str:
    return " {} ".format(" ".join(re.findall(r"[^\s.:>]+", re.sub(r"[\[(]", r" \g<0>", text))))
