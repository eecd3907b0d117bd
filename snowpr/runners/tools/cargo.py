"""`cargo test`. A unit is a target, named by its root file."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from snowpr.errors import JSON_SHAPE_ERRORS
from snowpr.runners.command.projects import files_below, matching, read_files, relative
from snowpr.runners.command.tool import GroupingTool

_AUTO_TARGETS = {
    "test": re.compile(r"tests/([^/]+?)(?:/main)?\.rs"),
    "bin": re.compile(r"src/bin/([^/]+?)(?:/main)?\.rs"),
}


class Cargo(GroupingTool):
    @cached_property
    def units(self) -> Mapping[str, Sequence[str]]:
        return {path: [path, *self._modules(path)] for path in self._targets}

    def arguments(self, units: Sequence[str]) -> list[str]:
        return [word for unit in units for word in self._targets[unit]]

    @cached_property
    def _targets(self) -> dict[str, list[str]]:
        """The arguments that select each target, by its root file."""
        targets: dict[str, list[str]] = {}
        paths = matching(self.tree, self.folder, ("Cargo.toml",))
        for path, content in read_files(self.tree, paths).items():
            # Cargo will say what is wrong with a manifest.
            with suppress(*JSON_SHAPE_ERRORS):
                targets |= self._declared(posixpath.dirname(path), content)
        return targets

    def _declared(self, folder: str, content: bytes) -> Iterator[tuple[str, list[str]]]:
        manifest = tomllib.loads(content.decode("utf-8-sig"))
        files = [relative(path, folder) for path in files_below(folder, self._sources)]
        targets = {manifest.get("lib", {}).get("path", "src/lib.rs"): ["--lib"]}
        targets["src/main.rs"] = [f"--bin={manifest['package']['name']}"]
        for kind, pattern in _AUTO_TARGETS.items():
            names = {match[1]: match[0] for match in map(pattern.fullmatch, files) if match}
            if manifest["package"].get(f"auto{kind}s", True):
                targets |= {path: [f"--{kind}={name}"] for name, path in names.items()}
            for target in manifest.get(kind, ()):
                path = posixpath.normpath(target.get("path") or names.get(target["name"], ""))
                has_harness = target.get("harness", True)
                targets[path] = [f"--{kind}={target['name']}"] if has_harness else []
        for path, words in targets.items():
            if words and (root := posixpath.normpath(posixpath.join(folder, path))) in self.tree:
                yield root, words

    def _modules(self, root: str) -> list[str]:
        """Returns a target's other files: those in the modules that its root file declares."""
        folder, text = posixpath.dirname(root), self.tree.text(root)
        names = set(re.findall(r"\bmod (?:r#)?(\w+);", text))
        others = (path for path in files_below(folder, self._sources) if path not in self._targets)
        # A macro or an attribute can declare modules too.
        takes_all = root.endswith("/lib.rs") or "automod::" in text
        return [
            path
            for path in others
            if takes_all or re.split("[/.]", relative(path, folder))[0] in names
        ]

    @property
    def _sources(self) -> list[str]:
        return matching(self.tree, self.folder, ("*.rs",))
