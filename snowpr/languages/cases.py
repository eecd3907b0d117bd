"""Finds the cases that a change added, changed or only moved, by their names and bodies."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from snowpr.languages import Definition, FileEdit, Kind
from snowpr.records.change import CaseEdits, CaseName, Rename

_WORD = re.compile(rb"\w+")

Key = tuple[str, str]
"""A path and a name. Most cases are only compared, and a record for each would cost too much."""


class FileCases(NamedTuple):
    """The cases in both versions of one test file."""

    old: list[Definition]
    new: list[Definition]
    affected: set[str]
    """The names of what the edit alters, directly or not."""
    is_data: bool = False


def case_edits(files: Sequence[FileEdit]) -> CaseEdits:
    """Returns what one change does to test cases. `files` are its test side."""
    old: dict[Key, Definition] = {}
    new: dict[Key, Definition] = {}
    changed: list[Key] = []
    data: list[str] = []
    known_content = {file.old for file in files}
    excerpts = {
        file.path: file.language.differing(file.old, file.new) for file in files if file.language
    }
    # Bodies tell a moved case from a new one. If nothing was removed, they need not be parsed.
    only_adds = all(excerpt and excerpt.signatures is not None for excerpt in excerpts.values())
    for file in files:
        if file.language is None:
            if file.new and file.new not in known_content:
                data.append(file.path)
            continue
        cases = None
        if excerpt := excerpts[file.path]:
            after = excerpt.signatures if only_adds and excerpt.signatures else excerpt.new
            cases = _from_excerpts(*file.language.versions(excerpt.old, after), not file.old)
        cases = cases or _from_whole_file(*file.language.versions(file.old, file.new))
        old |= {(file.path, case.name): case for case in cases.old}
        new |= {(file.path, case.name): case for case in cases.new}
        changed += [(file.path, case.name) for case in cases.new if case.name in cases.affected]
        if cases.is_data and file.new not in known_content:
            data.append(file.path)

    removed = {key: case for key, case in old.items() if key not in new}
    appeared = {key: case for key, case in new.items() if key not in old}
    renamed = _match_renames(removed, appeared)
    changed = [key for key in dict.fromkeys(changed) if key in old]
    changed += [key for key, old_key in renamed.items() if not _same(old[old_key], new[key])]
    added = [_case_name(key) for key in appeared if key not in renamed]
    for key in changed:
        added += _added_subcases(key, old[renamed.get(key, key)], new[key])
    return CaseEdits(
        added=tuple(added),
        changed=tuple(map(_case_name, changed)),
        renamed=tuple(
            Rename(old=_case_name(old_key), new=_case_name(key)) for key, old_key in renamed.items()
        ),
        data=tuple(data),
    )


def _from_excerpts(
    before: Sequence[Definition], after: Sequence[Definition], is_new_file: bool
) -> FileCases | None:
    """Reads the cases from the members that differ.

    It returns None if one of those is a helper, a table or a new suite, since other cases in the
    file may depend on it.
    """
    if is_new_file:
        return _from_whole_file(before, after)
    altered, known = _altered(before, after), {definition.name for definition in before}
    if any(definition.kind != "case" for definition in altered):
        return None
    if any(suite.name not in known for suite in _of_kind(after, "suite")):
        return None
    affected = {case.name for case in altered}
    return FileCases(_of_kind(before, "case"), _of_kind(after, "case"), affected)


def _from_whole_file(before: Sequence[Definition], after: Sequence[Definition]) -> FileCases:
    altered, cases = _altered(before, after), _cases(after)
    is_data = not cases and _changes_data(altered, before, after)
    return FileCases(_cases(before), cases, _affected(altered, after), is_data)


def _added_subcases(key: Key, old: Definition, new: Definition) -> list[CaseName]:
    """Returns a case's new subcases. If one name went and another came, that is only a rename."""
    new_names = list((Counter(new.subcases) - Counter(old.subcases)).elements())
    surplus = max(0, len(new.subcases) - len(old.subcases))
    path, name = key
    return [
        CaseName(path=path, name=f"{name}/{sub}") for sub in new_names[len(new_names) - surplus :]
    ]


def _case_name(key: Key) -> CaseName:
    return CaseName(path=key[0], name=key[1])


def _cases(definitions: Sequence[Definition]) -> list[Definition]:
    """Returns the cases. A suite that inherits all its cases counts as one, as none shows here."""
    cases, suites = _of_kind(definitions, "case"), _of_kind(definitions, "suite")
    owners = {member.owner for member in (*cases, *suites)}
    empty = (suite for suite in suites if suite.name not in owners)
    return cases + [suite for suite in empty if any(map(_names_a_suite, suite.uses.names))]


def _of_kind(definitions: Iterable[Definition], kind: Kind) -> list[Definition]:
    return [definition for definition in definitions if definition.kind == kind]


def _names_a_suite(parent: str) -> bool:
    return ("Test" in parent or "Mixin" in parent) and not parent.endswith("TestCase")


def _by_name(definitions: Iterable[Definition]) -> dict[str, list[Definition]]:
    groups = defaultdict(list)
    for definition in definitions:
        if definition.kind != "import":
            groups[definition.name].append(definition)
    return groups


def _altered(before: Sequence[Definition], after: Sequence[Definition]) -> list[Definition]:
    """Returns what the two versions define differently, and new parameters for existing cases."""
    earlier, altered = _by_name(before), []
    for name, group in _by_name(after).items():
        if name not in earlier:
            altered += [value for value in _of_kind(group, "value") if value.implicit]
            if group[0].kind == "value":
                owners = earlier.get(group[0].owner, ())
                altered += [owner for owner in owners if "enum" in owner.signature.split()]
        elif len(group) != len(earlier[name]) or not all(map(_same, earlier[name], group)):
            altered += group
    return altered


def _affected(altered: Sequence[Definition], definitions: Sequence[Definition]) -> set[str]:
    """Returns the names of the altered definitions, and of all that depend on them in the file."""
    affected = {definition.name for definition in altered}
    pending = [definition for definition in altered if definition.kind != "case"]
    # Looking through the whole file for each cause would take quadratic time.
    users = defaultdict(list)
    for definition in definitions if pending else ():
        for word in set(_WORD.findall(definition.text)):
            users[word].append(definition)
    while pending:
        cause = pending.pop()
        word = _WORD.search(cause.short_name.encode())
        by_name = word and not cause.implicit and cause.kind != "suite"
        for user in users[word[0]] if word and by_name else definitions:
            if user.name not in affected and _depends(user, cause):
                affected.add(user.name)
                if user.kind != "case":
                    pending.append(user)
    return affected


def _depends(user: Definition, cause: Definition) -> bool:
    if cause.kind == "suite":
        return user.owner == cause.name
    if cause.implicit and cause.owner in ("", user.owner):
        return True
    name = cause.short_name
    if user.kind == "import" or name.encode() not in user.text:
        return False
    # An annotation names the method that gives its parameters by a string.
    return name in user.uses.names or name in user.uses.literals


def _changes_data(
    altered: Sequence[Definition], before: Sequence[Definition], after: Sequence[Definition]
) -> bool:
    """Returns whether a file without cases adds or changes a table or a fixture's values."""
    if not before:
        return bool(_of_kind(after, "value"))
    earlier = {definition.name: definition for definition in before}
    return any(
        definition.kind == "value"
        or definition.uses.literals != earlier.get(definition.name, definition).uses.literals
        or "params" in definition.uses.keywords
        for definition in altered
    )


def _same(old: Definition, new: Definition) -> bool:
    return old.text == new.text or old.shape == new.shape


def _match_renames(
    removed: dict[Key, Definition], appeared: dict[Key, Definition]
) -> dict[Key, Key]:
    """Maps each moved or renamed case to its old key, trying the surest kind of match first."""
    criteria: list[Callable[[Definition], object]] = [
        lambda case: case.text,
        lambda case: (case.short_name, case.shape),
        lambda case: case.shape,
        lambda case: case.name,
        lambda case: case.short_name,
    ]
    removed, appeared, renames = dict(removed), dict(appeared), {}
    for criterion in criteria:
        candidates = defaultdict(list)
        for key, case in removed.items() if appeared else ():
            candidates[criterion(case)].append(key)
        for key, case in list(appeared.items()) if candidates else ():
            if matches := candidates.get(criterion(case)):
                renames[key] = matches.pop(0)
                del removed[renames[key]], appeared[key]
    return renames
