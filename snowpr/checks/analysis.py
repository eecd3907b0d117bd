"""Reads a fix and its tests, for what a description has to say and what it must not."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import PurePosixPath
from typing import cast

from snowpr.checks.leaks import secrets_of
from snowpr.git.diffs import line_edits
from snowpr.git.store import Store, Tree
from snowpr.languages import HOLE, Definition, FileEdit, Language
from snowpr.languages.case_usage import CaseUsage, case_usage
from snowpr.languages.inheritance import Declarations
from snowpr.languages.interface import Module, new_interface
from snowpr.languages.layout import Layout, test_side
from snowpr.languages.loose import derived_names, loose_names
from snowpr.languages.pieces import CodeEdit, code_edits
from snowpr.languages.rust import Rust
from snowpr.languages.wording import (
    SHOWN_HOLE,
    Wording,
    as_inline_code,
    expected_output,
    has_words,
    required_wording,
)
from snowpr.records.change import CaseName, Entry, Origin
from snowpr.records.demands import Demands, ForbiddenText, Name
from snowpr.records.task import Task
from snowpr.runners import SupportsBuildTargets, SupportsSourceData
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from snowpr.storage.files import decode

_RAISED = re.compile(
    r"\b(?:raise|throw|throw new) (?:\w+(?:\.|::))*([A-Z]\w+|(?<=::)\w+_(?:error|argument|range))\b"
    r"|\b([A-Z]\w+Warning)\b|\breturn\b.*\b(Err[A-Z]\w+)|\bErr\((?:\w+::)+([A-Z]\w+)"
)
# More files than this with a class of one name do not say which is meant.
_MOST_NAMESAKES = 5


def file_edits(store: Store, layout: Layout, old: str, new: str) -> list[FileEdit]:
    """Returns the files that differ between two trees, with both versions of each."""
    edits = [edit for edit in store.diff(old, new) if not edit.is_submodule]
    blobs = store.blobs(entry.oid for edit in edits for entry in edit.entries if entry.is_file)

    def read(entry: Entry | None) -> bytes:
        """Reads a blob that the batch left out on its own, so that the error names it."""
        return blobs[entry.oid] if entry and entry.oid in blobs else store.read(entry)

    return [
        FileEdit(edit.path, read(edit.old), read(edit.new), layout.language(edit.path))
        for edit in edits
    ]


def _files_with(tree: Tree, word: str) -> list[str]:
    """Returns the files that have a name or a flag. `--exact-depth` does not have `--exact`."""
    return tree.matching(f"{word}([^-a-z]|$)", []) if word[0] == "-" else tree.mentioning(word)


def _declarations(base: Tree, layout: Layout) -> Declarations:
    @cache
    def declaring(language: Language, name: str) -> list[Sequence[Definition]]:
        found = base.matching(rf"(class|interface|struct) +(\w+ +)?{name}\b", [])
        paths = [path for path in found if path.endswith(tuple(language.suffixes))]
        paths = [path for path in paths if layout.role(path) == "source"]
        paths = paths if len(paths) <= _MOST_NAMESAKES else []
        return [language.definitions(base.read(path)) for path in paths]

    return cast(Declarations, declaring)


@dataclass(frozen=True)
class FixAnalysis:
    """The new names, the wording and the secrets of one fix, as its tests use them."""

    source: Sequence[FileEdit]
    """The fix's source files."""
    tests: Sequence[FileEdit]
    new_cases: Sequence[CaseName]
    unbuilt_cases: Sequence[CaseName] = ()
    """Regression cases that cannot be loaded without the fix, so they may need its names."""
    origin: Origin | None = None
    targets: Sequence[str] = ()
    """New production targets and files that the hidden tests' build rules name."""
    given: Container[str] = ()
    """Names in the task's own data."""
    is_in_base: Callable[[str], object] = lambda word: False
    declarations: Declarations = lambda language, name: ()
    is_source: Callable[[str], bool] = lambda path: False
    builds_on_base: bool = False

    @classmethod
    def of(cls, task: Task, store: Store, layout: Layout, data: DataFiles) -> "FixAnalysis":
        trees, cases = task.trees, task.cases
        fix = file_edits(store, layout, trees.base, trees.solution)
        tests = file_edits(store, layout, trees.solution, trees.merged)
        # A case can become new through its data, in a file that did not change.
        for path in sorted(
            {case.source.path for case in cases.new} - {file.path for file in tests}
        ):
            content = store.tree(trees.merged).read(path)
            tests.append(FileEdit(path, content, content, layout.language(path)))
        base, merged, targets = store.tree(trees.base), store.tree(trees.merged), []
        for part in (part for part in task.parts if part.cases.graded or not task.other_suites):
            if isinstance(builder := runner_named(part.runner, data), SupportsBuildTargets):
                targets += builder.new_targets(base, merged, tests, test_side(part.sides))
        runner = runner_named(task.runner, data)
        given = runner.source_names(base, cases) if isinstance(runner, SupportsSourceData) else ()
        return cls(
            source=[file for file in fix if layout.role(file.path) == "source"],
            tests=tests,
            new_cases=[case.source for case in cases.new],
            unbuilt_cases=[case.source for case in cases.regression if case.unbuilt],
            origin=task.origin,
            targets=list(dict.fromkeys(targets)),
            given=given,
            is_in_base=partial(_files_with, base),
            declarations=_declarations(base, layout),
            is_source=lambda path: layout.role(path) == "source",
            builds_on_base=not any(case.unbuilt for case in (*cases.new, *cases.regression)),
        )

    @cached_property
    def code(self) -> list[CodeEdit]:
        return code_edits(self.source)

    @cached_property
    def modules(self) -> list[Module]:
        """The new modules and symbols that the cases use."""
        usage = self._usage
        if self.unbuilt_cases:
            usage = case_usage(self._test_code, [*self.new_cases, *self.unbuilt_cases])
        usage = replace(usage, builds_on_base=self.builds_on_base)
        return new_interface(self.source, usage, self.declarations)

    @cached_property
    def wording(self) -> list[Wording]:
        """The messages and keys that the fix introduces, and that the tests look for."""
        data = (line_edits(file.old, file.new).added for file in self.tests if not file.language)
        rows = [decode(line).strip() for lines in data for line in lines if b"\0" not in line]
        needs, names = self._usage.needs, self._usage.uses.names | self._usage.quoted
        needs = replace(
            needs,
            literals=(*needs.literals, *rows),
            compared=needs.compared.union(rows),
            passed=needs.passed.union(rows),
        )
        named = {symbol.name for module in self.modules for symbol in module.symbols}
        wording = required_wording(self.source, needs, names)
        return [phrase for phrase in wording if phrase.text not in named]

    @cached_property
    def loose_names(self) -> list[str]:
        """New options, keys and fields that the cases seem to use, and that nothing declares."""
        known = [symbol.signature for module in self.modules for symbol in module.symbols]
        said = [phrase.text for phrase in self.wording]
        known += [*(module.name for module in self.modules), *said]
        words = set(re.findall(r"\w+", " ".join(known)))
        words.update(f"--{word}" for word in re.findall(r"\w[\w-]*", " ".join(said)))
        uses, quoted = self._usage.uses, self._usage.quoted
        found = [
            *loose_names(
                self.source, self.code, replace(uses, attributes=uses.attributes | quoted)
            ),
            *derived_names(self.source, uses.literals),
        ]
        return [
            word
            for word in dict.fromkeys(found)
            if not (word in words or word in self.given or self.is_in_base(word))
        ]

    @cached_property
    def secrets(self) -> ForbiddenText:
        new_files = {file.path for file in self.tests if not file.old}
        names = [case.name.rpartition(".")[2] for case in self.new_cases]
        names += [
            PurePosixPath(case.path).stem for case in self.new_cases if case.path in new_files
        ]
        required = [symbol.signature for module in self.modules for symbol in module.symbols]
        required += [
            text for phrase in self.wording for text in (phrase.text, as_inline_code(phrase.text))
        ]
        required.append(", ".join(self.loose_names))
        return secrets_of(self.code, self.tests, names, required, self.origin)

    def demands(self, mocking: Sequence[re.Pattern[str]]) -> Demands:
        """Returns the record that the text checks go by. `mocking` matches code that mocks."""
        return Demands(
            names=tuple({name.replace(entry=""): name for name in self._names()}.values()),
            wording=_shown(part for phrase in self.wording for part in phrase.demanded),
            loose_names=tuple(self.loose_names),
            expected=_shown(self._expected()),
            errors=tuple(dict.fromkeys(self._errors())),
            mocked=tuple(dict.fromkeys(self._mocked(mocking))),
            secrets=self.secrets,
        )

    @cached_property
    def _usage(self) -> CaseUsage:
        return case_usage(self._test_code, self.new_cases)

    @cached_property
    def _test_code(self) -> list[FileEdit]:
        """The tests' files, without the production code that a Rust source has beside its tests."""
        fixed = {file.path for file in self.source}
        return [
            replace(file, new=file.language.sides(file.new)[1])
            if isinstance(file.language, Rust) and (file.path in fixed or self.is_source(file.path))
            else file
            for file in self.tests
        ]

    def _names(self) -> Iterator[Name]:
        yield from (
            Name(word=target, kind="target", entry=f"The build target `{target}`")
            for target in self.targets
        )
        for module in self.modules:
            if module.is_new and module.is_imported:
                word = module.name.rpartition(".")[2]
                entry = f"The new module `{module.name}` (`{module.path}`)"
                yield Name(word=word, kind="module", private=word.startswith("_"), entry=entry)
            for symbol in module.symbols:
                if symbol.name in self.given:
                    continue
                owner = f" on `{symbol.owner}`" if symbol.owner else ""
                entry = f"`{symbol.signature}`{owner}, in `{module.path}`"
                only_gains = symbol.new_parameters and not symbol.lost_parameters
                if not symbol.implicit and (symbol.private or not only_gains):
                    word = symbol.name.rpartition("::")[2]
                    yield Name(word=word, kind="symbol", private=symbol.private, entry=entry)
                for keyword in symbol.keywords:
                    yield Name(word=keyword, kind="parameter", entry=entry)

    def _expected(self) -> Iterator[str]:
        """Yields other text that the new cases compare with, and that the base lacks."""
        for text in expected_output(self.code, code_edits(self.tests), self._usage.code):
            if not any(
                has_words(text, part) for phrase in self.wording for part in phrase.demanded
            ):
                yield text

    def _errors(self) -> Iterator[str]:
        """Yields the types of error that the fix raises and the new cases name."""
        # An error that a case throws itself is its input.
        code = re.sub(r"\b(raise|throw|throw new) [\w.:]+", "", self._usage.code)
        named = self._usage.needs.names - (_words(self._usage.code) - _words(code))
        for edit in self.code:
            added = decode(b"".join(span.of(edit.new.stripped) for span in edit.added_lines))
            yield from (name for name in map("".join, _RAISED.findall(added)) if name in named)

    def _mocked(self, patterns: Sequence[re.Pattern[str]]) -> Iterator[str]:
        """Yields the code with which the new cases reach into the project's internals."""
        packages = {
            part
            for file in self.source
            if file.language
            for part in file.language.module(file.path).split(".")
        }
        for match in chain.from_iterable(
            pattern.finditer(self._usage.code) for pattern in patterns
        ):
            target = match.groupdict().get("target")
            words = re.findall(r"\w+", target or "")
            is_private = any(word[0] == "_" and word[-2:] != "__" for word in words)
            if target is None or is_private or (words[1:] and words[0] in packages):
                yield " ".join(match[0].split())


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def _shown(phrases: Iterable[str]) -> tuple[str, ...]:
    """Returns phrases as they are stored, with a mark that can be read for each variable part."""
    return tuple(dict.fromkeys(phrase.replace(HOLE, SHOWN_HOLE) for phrase in phrases))
