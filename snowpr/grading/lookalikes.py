"""Production code that only has a name like a test's, such as PrimalityTest.java."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import matcher, test_side
from snowpr.languages.registry import load_languages
from snowpr.records.change import Edit, Entry
from snowpr.records.task import Task


def lookalikes(testbed: Testbed, task: Task, edits: Sequence[Edit]) -> dict[str, Entry | None]:
    """A submission's new files, outside test folders, that its production code needs."""
    store, is_test = testbed.store, test_side(task.sides)
    new = [one for one in edits if one.new and not one.old and is_test(one.path)]
    new = [one for one in new if not is_test(posixpath.join(posixpath.dirname(one.path), "x"))]
    if not new:
        return {}
    merged = store.tree(task.trees.merged)
    is_setting = matcher(testbed.runner.config_paths(merged))
    by_suffix = {end: one for one in load_languages(testbed.data) for end in one.suffixes}
    users = {
        one.path: store.read(one.new)
        for one in edits
        if PurePosixPath(one.path).suffix in by_suffix and not is_test(one.path)
    }

    def is_needed(edit: Edit) -> bool:
        place = PurePosixPath(edit.path)
        if edit.path in merged or is_setting(edit.path) or place.suffix not in by_suffix:
            return False
        language, stem = by_suffix[place.suffix], re.escape(place.stem.encode(errors="replace"))
        naming = {path: text for path, text in users.items() if re.search(rb"\b%b\b" % stem, text)}
        # A comment may point to a real test, but no production file imports one.
        if any(one.kind == "case" for one in language.definitions(store.read(edit.new))):
            module = language.module(edit.path)
            return any(module in language.imports(*pair) for pair in naming.items())
        return bool(naming)

    return {edit.path: edit.new for edit in new if is_needed(edit)}
