"""Tells whether one file imports or reads another, and whether a file is written as test code."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from snowpr.languages import InlineTests, Language

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(//(?!go:embed)|#(?!\s*include|\[|!)|/?\*\s).*")
_QUOTED_PATH = re.compile(r"""(?:["'`]|#\s*include\s*<|//go:embed )([^\s"'`<>]+)(?=["'`>\n])""")
_ALIAS = re.compile(r"^[@~#$]\w*/")
_FOLDER_MODULES = ("__init__", "index", "mod")
_FAMILIES = {"typescript": "javascript", "c": "cpp"}
_FRAMEWORKS = {
    "python": r"^\s*(import|from) (pytest|unittest|mock|hypothesis|django\.test)\b|^def pytest_"
    r"|^def test\w*\(\).*\n([ \t].*\n|\n)*?[ \t]+assert\b",
    "java": r"^import (static )?(org\.(junit|testng|mockito|assertj|hamcrest)|junit)\.",
    "go": r'^\s*(import )?\(?"(testing|\S*/(testify|gomock)\b\S*)"',
    "cpp": r'#\s*include\s*[<"](gtest|gmock|catch2?|doctest|boost/test)\b(?!/gtest_prod)',
    "javascript": r"""(from |require\()["'](@?jest|vitest|mocha|chai|sinon|node:test|@testing-l)"""
    r"""|\b(jest|vi)\.(fn|mock|spyOn)\(|^\s*(describe|it|test)(\.\w+)?\(\s*["'`]""",
    "rust": r"^#!\[cfg\(test\)\]|^#\[(\w+::)?test\b",
}
_ASSERTS = re.compile(rb"(?<![A-Za-z])([aA]ssert|ASSERT_|EXPECT_)|(?<!\.)\bexpect\(")
_RETURNS = re.compile(rb"\b(return|yield)[ \t]+[^\s;]|\A[^{]*\bfn [^{]*->")


@dataclass(frozen=True)
class SourceFile:
    path: str
    content: bytes
    language: Language

    @property
    def family(self) -> str:
        return _family(self.language)

    @cached_property
    def has_framework(self) -> bool:
        """Whether it is written for a test framework or a mock library."""
        pattern = _FRAMEWORKS.get(self.family)
        return bool(pattern and re.search(pattern.encode(), self.content, re.M))

    @cached_property
    def has_cases(self) -> bool:
        return "case" in (definition.kind for definition in self.language.definitions(self.content))

    @cached_property
    def asserting_functions(self) -> set[str]:
        """The names of its functions that assert and return nothing, as cases and helpers do."""
        if not _ASSERTS.search(self._production):
            return set()
        return {
            function.short_name
            for function in self.language.definitions(self._production)
            if function.kind in ("case", "function") and not function.implicit
            if _ASSERTS.search(function.text) and not _RETURNS.search(function.text)
        }

    @cached_property
    def code(self) -> str:
        """Its text without inline tests and comment lines."""
        return _COMMENT_LINE.sub("", self._production.decode(errors="replace"))

    def count(self, word: str) -> int:
        return len(re.findall(rf"\b{re.escape(word)}\b", self.code))

    def uses(self, path: str, language: Language | None) -> bool:
        """Returns whether it imports the code at `path`, or names that file if it is not code."""
        file = PurePosixPath(path)
        if language is None:
            is_near = str(file.parent) == str(PurePosixPath(self.path).parent)
            parts = {part for text in self._quoted_paths for part in text.split("/")}
            return file.name in parts and (is_near or file.parent.name in parts)
        if _family(language) != self.family or path == self.path:
            return False
        module = file.parent if file.stem in _FOLDER_MODULES else file.with_suffix("")
        if self.family == "python":
            names = [name.replace("/", ".") for name in self._import_paths(module)]
            dotted = {text.partition(":")[0] for text in self._quoted_paths if "." in text}
            imported = self._imports | dotted
            return any(f"{target}.".startswith(f"{name}.") for name in names for target in imported)
        if self.family == "java":
            package = language.module(path).rpartition(".")[0]
            is_same_package = package == language.module(self.path).rpartition(".")[0]
            return bool(self.count(file.stem)) and (is_same_package or f"{package}." in self.code)
        if self.family == "rust":
            here = PurePosixPath(self.path)
            is_child = module.parent in (here.parent, here.with_suffix(""))
            return is_child and bool(re.search(rf"\bmod {re.escape(module.name)};", self.code))
        if self.family == "go":
            endings = tuple(f"/{name}" for name in self._import_paths(file.parent))
            return any(text.endswith(endings) for text in self._quoted_paths)
        targets = (str(module), str(file))
        return any(
            self._resolves_to(text, target) for text in self._quoted_paths for target in targets
        )

    def _resolves_to(self, target: str, module: str) -> bool:
        """Returns whether an import means `module`, with no suffix or a compiled or header one."""
        stem = re.sub(r"\.([cm]?[jt]sx?|h\w{0,2}|inc)$", "", target)
        if stem.startswith("."):
            return posixpath.normpath(posixpath.join(posixpath.dirname(self.path), stem)) == module
        is_path = "/" in target or (self.family == "cpp" and stem != target)
        return is_path and f"/{module}".endswith(f"/{_ALIAS.sub('', stem)}")

    def _import_paths(self, module: PurePosixPath) -> Iterator[str]:
        """Yields the ends of a module's path. A single name works only below the same folder."""
        parts = module.parts
        for start in range(len(parts)):
            above = "".join(f"{part}/" for part in parts[:start])
            if parts[start + 1 :] or self.path.startswith(above):
                yield "/".join(parts[start:])

    @cached_property
    def _production(self) -> bytes:
        if isinstance(self.language, InlineTests):
            return self.language.sides(self.content)[0]
        return self.content

    @cached_property
    def _imports(self) -> set[str]:
        return self.language.imports(self.path, self.content)

    @cached_property
    def _quoted_paths(self) -> set[str]:
        return set(_QUOTED_PATH.findall(self.code))


def import_name(path: str) -> str:
    """Returns the word by which other code names this file."""
    place = PurePosixPath(path)
    is_folder = place.stem in _FOLDER_MODULES or place.suffix == ".go"
    return place.parent.name if is_folder else place.stem


def _family(language: Language) -> str:
    return _FAMILIES.get(language.name, language.name)
