"""Whether one file imports or reads another, and whether a file is written as test code."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from snowpr.languages import InlineTests, Language

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(//(?!go:embed)|#(?!\s*include|\[|!)|/?\*\s).*")
_SPELLED = re.compile(r"""(?:["'`]|#\s*include\s*<|//go:embed )([^\s"'`<>]+)(?=["'`>\n])""")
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
        return any(found.kind == "case" for found in self.language.definitions(self.content))

    @cached_property
    def checks(self) -> set[str]:
        """The names of its functions that assert and return nothing, as cases and helpers do."""
        if not _ASSERTS.search(self._production):
            return set()
        return {
            found.short_name
            for found in self.language.definitions(self._production)
            if found.kind in ("case", "function") and not found.implicit
            if _ASSERTS.search(found.text) and not _RETURNS.search(found.text)
        }

    @cached_property
    def code(self) -> str:
        """Without its inline tests and its lines of comment."""
        return _COMMENT_LINE.sub("", self._production.decode(errors="replace"))

    def count(self, word: str) -> int:
        return len(re.findall(rf"\b{re.escape(word)}\b", self.code))

    def uses(self, path: str, language: Language | None) -> bool:
        """Whether it imports the code at `path` or, where that has no language, names the file."""
        place = PurePosixPath(path)
        if language is None:
            is_near = str(place.parent) == str(PurePosixPath(self.path).parent)
            parts = {part for text in self._spelled for part in text.split("/")}
            return place.name in parts and (is_near or place.parent.name in parts)
        if _family(language) != self.family or path == self.path:
            return False
        module = place.parent if place.stem in _FOLDER_MODULES else place.with_suffix("")
        if self.family == "python":
            names = [name.replace("/", ".") for name in self._spellings(module)]
            dotted = {text.partition(":")[0] for text in self._spelled if "." in text}
            imported = self._imports | dotted
            return any(f"{found}.".startswith(f"{name}.") for name in names for found in imported)
        if self.family == "java":
            package, own = (language.module(x).rpartition(".")[0] for x in (path, self.path))
            return bool(self.count(place.stem)) and (package == own or f"{package}." in self.code)
        if self.family == "rust":
            here = PurePosixPath(self.path)
            is_child = module.parent in (here.parent, here.with_suffix(""))
            return is_child and bool(re.search(rf"\bmod {re.escape(module.name)};", self.code))
        if self.family == "go":
            endings = tuple(f"/{name}" for name in self._spellings(place.parent))
            return any(text.endswith(endings) for text in self._spelled)
        return any(self._leads_to(text, str(x)) for text in self._spelled for x in (module, place))

    def _leads_to(self, spelled: str, module: str) -> bool:
        """An import may leave the suffix out, or give that of the compiled file or the header."""
        bare = re.sub(r"\.([cm]?[jt]sx?|h\w{0,2}|inc)$", "", spelled)
        if bare.startswith("."):
            return posixpath.normpath(posixpath.join(posixpath.dirname(self.path), bare)) == module
        is_path = "/" in spelled or (self.family == "cpp" and bare != spelled)
        return is_path and f"/{module}".endswith(f"/{_ALIAS.sub('', bare)}")

    def _spellings(self, module: PurePosixPath) -> Iterator[str]:
        """The ends of its path. A single name reaches it only from below the same folder."""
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
    def _spelled(self) -> set[str]:
        return set(_SPELLED.findall(self.code))


def import_name(path: str) -> str:
    """The word by which other code names this file."""
    place = PurePosixPath(path)
    is_folder = place.stem in _FOLDER_MODULES or place.suffix == ".go"
    return place.parent.name if is_folder else place.stem


def _family(language: Language) -> str:
    return _FAMILIES.get(language.name, language.name)
