"""Which cases a change added, changed or only moved. It follows them by name and body."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from snowpr.languages import Definition, FileEdit
from snowpr.records.change import CaseEdits, CaseName, Rename

_WORD = re.compile(rb"\w+")

Key = tuple[str, str]
"""A path and a name. Most cases are only compared, and a record for each would cost too much."""


class FileCases(NamedTuple):
    old: list[Definition]
    new: list[Definition]
    reached: set[str]
    """The names of what the edit alters, directly or not."""
    is_data: bool = False


def case_edits(files: Sequence[FileEdit]) -> CaseEdits:
    """`files` are the test side of one change."""
    old: dict[Key, Definition] = {}
    new: dict[Key, Definition] = {}
    changed: list[Key] = []
    data: list[str] = []
    known_content = {file.old for file in files}
    cut = {one.path: one.language.differing(one.old, one.new) for one in files if one.language}
    # Bodies tell a moved case from a new one. Where nothing left, they need not be read.
    only_adds = all(one and one.heads is not None for one in cut.values())
    for file in files:
        if file.language is None:
            if file.new and file.new not in known_content:
                data.append(file.path)
            continue
        found = None
        if excerpts := cut[file.path]:
            after = excerpts.heads if only_adds and excerpts.heads else excerpts.new
            found = _from_excerpts(*file.language.versions(excerpts.old, after), not file.old)
        found = found or _from_whole(*file.language.versions(file.old, file.new))
        old |= {(file.path, one.name): one for one in found.old}
        new |= {(file.path, one.name): one for one in found.new}
        changed += [(file.path, one.name) for one in found.new if one.name in found.reached]
        if found.is_data and file.new not in known_content:
            data.append(file.path)

    gone = {name: case for name, case in old.items() if name not in new}
    fresh = {name: case for name, case in new.items() if name not in old}
    renamed = _follow(gone, fresh)
    changed = [name for name in dict.fromkeys(changed) if name in old]
    changed += [name for name, was in renamed.items() if not _same(old[was], new[name])]
    added = [_named(name) for name in fresh if name not in renamed]
    for name in changed:
        added += _added_subcases(name, old[renamed.get(name, name)], new[name])
    return CaseEdits(
        added=tuple(added),
        changed=tuple(map(_named, changed)),
        renamed=tuple(Rename(old=_named(was), new=_named(name)) for name, was in renamed.items()),
        data=tuple(data),
    )


def _from_excerpts(
    before: Sequence[Definition], after: Sequence[Definition], is_new_file: bool
) -> FileCases | None:
    """The members that differ tell all, unless one of them is a helper, a table or a new suite."""
    if is_new_file:
        return _from_whole(before, after)
    altered, known = _altered(before, after), {one.name for one in before}
    if any(one.kind != "case" for one in altered):
        return None
    if any(one.kind == "suite" and one.name not in known for one in after):
        return None
    old, new = ([one for one in side if one.kind == "case"] for side in (before, after))
    return FileCases(old, new, {one.name for one in altered})


def _from_whole(before: Sequence[Definition], after: Sequence[Definition]) -> FileCases:
    altered, cases = _altered(before, after), _cases(after)
    is_data = not cases and _changes_data(altered, before, after)
    return FileCases(_cases(before), cases, _reached(altered, after), is_data)


def _added_subcases(name: Key, old: Definition, new: Definition) -> list[CaseName]:
    """Where one name went and another came, a subcase was renamed."""
    fresh = list((Counter(new.subcases) - Counter(old.subcases)).elements())
    surplus = max(0, len(new.subcases) - len(old.subcases))
    return [
        CaseName(path=name[0], name=f"{name[1]}/{one}") for one in fresh[len(fresh) - surplus :]
    ]


def _named(key: Key) -> CaseName:
    return CaseName(path=key[0], name=key[1])


def _cases(definitions: Sequence[Definition]) -> list[Definition]:
    """A suite that inherits all its cases counts as one, since its file shows no more of them."""
    filled = {one.owner for one in definitions if one.kind in ("case", "suite")}
    inheriting = (one for one in definitions if one.kind == "suite" and one.name not in filled)
    found = [one for one in definitions if one.kind == "case"]
    return found + [one for one in inheriting if any(map(_names_a_suite, one.uses.names))]


def _names_a_suite(parent: str) -> bool:
    return ("Test" in parent or "Mixin" in parent) and not parent.endswith("TestCase")


def _by_name(definitions: Iterable[Definition]) -> dict[str, list[Definition]]:
    found = defaultdict(list)
    for definition in definitions:
        if definition.kind != "import":
            found[definition.name].append(definition)
    return found


def _altered(before: Sequence[Definition], after: Sequence[Definition]) -> list[Definition]:
    """What both versions define, and differently. Also new parameters for cases that were there."""
    earlier, altered = _by_name(before), []
    for name, group in _by_name(after).items():
        if name not in earlier:
            altered += [one for one in group if one.kind == "value" and one.implicit]
            if group[0].kind == "value":
                owners = earlier.get(group[0].owner, ())
                altered += [one for one in owners if "enum" in one.signature.split()]
        elif len(group) != len(earlier[name]) or not all(map(_same, earlier[name], group)):
            altered += group
    return altered


def _reached(altered: Sequence[Definition], definitions: Sequence[Definition]) -> set[str]:
    """The names of what is altered, and of all in the file that depends on it."""
    reached = {one.name for one in altered}
    pending = [one for one in altered if one.kind != "case"]
    # Looking through the whole file for each cause would take quadratic time.
    users = defaultdict(list)
    for one in definitions if pending else ():
        for word in set(_WORD.findall(one.text)):
            users[word].append(one)
    while pending:
        cause = pending.pop()
        word = _WORD.search(cause.short_name.encode())
        by_name = word and not cause.implicit and cause.kind != "suite"
        for one in users[word[0]] if word and by_name else definitions:
            if one.name not in reached and _depends(one, cause):
                reached.add(one.name)
                if one.kind != "case":
                    pending.append(one)
    return reached


def _depends(one: Definition, cause: Definition) -> bool:
    if cause.kind == "suite":
        return one.owner == cause.name
    if cause.implicit and cause.owner in ("", one.owner):
        return True
    name = cause.short_name
    if one.kind == "import" or name.encode() not in one.text:
        return False
    # An annotation names the method that gives its parameters by a string.
    return name in one.uses.names or name in one.uses.literals


def _changes_data(
    altered: Sequence[Definition], before: Sequence[Definition], after: Sequence[Definition]
) -> bool:
    """For a file without cases: whether a table or a fixture's values are new or different."""
    if not before:
        return any(one.kind == "value" for one in after)
    earlier = {one.name: one for one in before}
    return any(
        one.kind == "value"
        or one.uses.literals != earlier.get(one.name, one).uses.literals
        or "params" in one.uses.keywords
        for one in altered
    )


def _same(one: Definition, other: Definition) -> bool:
    return one.text == other.text or one.shape == other.shape


def _follow(gone: dict[Key, Definition], fresh: dict[Key, Definition]) -> dict[Key, Key]:
    """For cases that came, the ones that left which they are. The surest likeness comes first."""
    likenesses: list[Callable[[Definition], object]] = [
        lambda case: case.text,
        lambda case: (case.short_name, case.shape),
        lambda case: case.shape,
        lambda case: case.name,
        lambda case: case.short_name,
    ]
    gone, fresh, renames = dict(gone), dict(fresh), {}
    for likeness in likenesses:
        waiting = defaultdict(list)
        for name, case in gone.items() if fresh else ():
            waiting[likeness(case)].append(name)
        for name, case in list(fresh.items()) if waiting else ():
            if alike := waiting.get(likeness(case)):
                renames[name] = alike.pop(0)
                del gone[renames[name]], fresh[name]
    return renames
