"""What is known about a candidate's difficulty without reading its fix."""

import posixpath
from collections.abc import Iterable

from snowpr.languages.layout import Layout
from snowpr.mining.diff import Diff
from snowpr.records.change import CaseEdits, Traits


class ModuleMap:
    """Maps files to the modules of a repository."""

    def __init__(self, paths: Iterable[str], layout: Layout) -> None:
        """`paths` are the newest commit's files. Listing each change's own would cost too much."""
        self._layout = layout
        places = (path.rpartition("/") for path in paths)
        self._folders = {folder for folder, _, name in places if name in layout.manifests}

    def of(self, path: str) -> str:
        """Returns the folder that holds the file's `src`, or else the nearest with a build file."""
        folder, has_src, _ = path.partition("/src/")
        if not has_src:
            folder = posixpath.dirname(path)
            while folder and folder not in self._folders:
                folder = posixpath.dirname(folder)
        return folder

    def traits(self, diff: Diff, cases: CaseEdits) -> Traits:
        source = [edit.path for edit in diff.source]
        tests = {case.path for case in cases.touched} or set(cases.data)
        modules = set(map(self.of, source))
        near = (
            f"/{path}".startswith(f"/{module}/" if module else "/")
            for path in tests
            for module in modules
        )
        return Traits(
            languages=self._languages(source),
            test_languages=self._languages(tests),
            source_files=len(source),
            modules=len(modules),
            depth=max(path.count("/") for path in source),
            tests_far=bool(tests) and not any(near),
        )

    def _languages(self, paths: Iterable[str]) -> tuple[str, ...]:
        languages = filter(None, map(self._layout.language, paths))
        return tuple(sorted({language.name for language in languages}))
