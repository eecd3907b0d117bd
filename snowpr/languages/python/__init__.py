"""Python, where a case is known by its name and a project can choose the names."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from snowpr.languages import Kind
from snowpr.languages.conventions import Conventions, Dialect
from snowpr.languages.python.definition import PythonDefinition
from snowpr.languages.python.settings import pytest_settings
from snowpr.languages.queried import QueriedLanguage, Scope
from snowpr.languages.syntax import Captures, captures, field_text, text_of
from snowpr.storage.data import DataFiles


class Python(QueriedLanguage):
    definition_class = PythonDefinition

    def __init__(
        self,
        folder: str,
        dialect: Dialect,
        conventions: Conventions,
        data: DataFiles,
        read: Callable[[str], str],
    ) -> None:
        settings = pytest_settings(read)
        widened = conventions.replace(
            tests=conventions.tests + settings.test_paths,
            case_functions=conventions.case_functions + settings.functions,
            case_classes=conventions.case_classes + settings.classes,
        )
        super().__init__(folder, dialect, widened, data, read)

    def module(self, path: str) -> str:
        return super().module(path).removesuffix("__init__").rstrip(".")

    def imports(self, path: str, source: bytes) -> set[str]:
        package = self.module(str(PurePosixPath(path).with_name("_"))).split(".")[:-1]
        grammar, modules = self.syntax.grammar, set()
        for node in captures(grammar.uses, grammar.parse(source).root_node).get("module", []):
            start = field_text(node, "module_name")
            if dots := len(start) - len(start.lstrip(".")):
                start = ".".join([*package[: len(package) - dots + 1], start[dots:]]).strip(".")
            for name in node.children_by_field_name("name"):
                imported = text_of(name.child_by_field_name("name") or name)
                modules.add(f"{start}.{imported}".strip("."))
            modules.add(start)
        return modules - {""}

    def kind(self, captured: Captures, name: str, scope: Scope) -> Kind | None:
        node = captured["whole"][-1]
        if "function" in captured:
            may_be_case = bool(scope.suites or not scope.owner)
            if not (may_be_case and _matches(name, self.conventions.case_functions)):
                return "function"
            decorators = (text_of(child) for child in node.children if child.type == "decorator")
            is_fixture = any(text.partition("(")[0].endswith("fixture") for text in decorators)
            return "function" if is_fixture else "case"
        if "class" in captured:
            inner = node.child_by_field_name("definition") or node
            parents = field_text(inner, "superclasses")
            # unittest runs a class by its parent, which may be defined in another file.
            inherits = "Test" in parents or (bool(parents) and b"def test" in (node.text or b""))
            return "suite" if inherits or _matches(name, self.conventions.case_classes) else "class"
        return super().kind(captured, name, scope)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
