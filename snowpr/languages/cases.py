"""Which cases a change added, changed or only moved. It follows them by name and body."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from snowpr.languages import Definition, FileEdit, owner, short_name
from snowpr.records.change import CaseEdits, CaseName, Rename


def case_edits(files: Sequence[FileEdit]) -> CaseEdits:
    """`files` are the test side of one change."""
    old: dict[CaseName, Definition] = {}
    new: dict[CaseName, Definition] = {}
    changed: list[CaseName] = []
    data: list[str] = []
    known_content = {file.old for file in files}
    for file in files:
        if file.language is None:
            if file.new and file.new not in known_content:
                data.append(file.path)
            continue
        before, after = file.language.definitions(file.old), file.language.definitions(file.new)
        cases = _cases(file.path, after)
        old |= _cases(file.path, before)
        new |= cases
        altered = _altered(before, after)
        reached = _reached(altered, after)
        changed += [name for name, case in cases.items() if case.name in reached]
        if not cases and file.new not in known_content and _changes_data(altered, before, after):
            data.append(file.path)

    gone = {name: case for name, case in old.items() if name not in new}
    fresh = {name: case for name, case in new.items() if name not in old}
    renamed = _follow(gone, fresh)
    changed = [name for name in changed if name in old]
    changed += [one.new for one in renamed if old[one.old].shape != new[one.new].shape]
    followed = {one.new for one in renamed}
    return CaseEdits(
        added=tuple(name for name in fresh if name not in followed),
        changed=tuple(changed),
        renamed=tuple(renamed),
        data=tuple(data),
    )


def _cases(path: str, definitions: Sequence[Definition]) -> dict[CaseName, Definition]:
    """A suite that inherits all its cases counts as one, since its file shows no more of them."""
    filled = {owner(one) for one in definitions if one.kind in ("case", "suite")}
    inheriting = (one for one in definitions if one.kind == "suite" and one.name not in filled)
    found = [one for one in definitions if one.kind == "case"]
    found += [one for one in inheriting if any(map(_names_a_suite, one.uses.names))]
    return {CaseName(path=path, name=one.name): one for one in found}


def _names_a_suite(parent: str) -> bool:
    return ("Test" in parent or "Mixin" in parent) and not parent.endswith("TestCase")


def _by_name(definitions: Iterable[Definition]) -> dict[str, list[Definition]]:
    found = defaultdict(list)
    for definition in definitions:
        if definition.kind != "import":
            found[definition.name].append(definition)
    return found


def _altered(before: Sequence[Definition], after: Sequence[Definition]) -> list[Definition]:
    """What both versions define, and differently."""
    earlier = _by_name(before)
    return [
        group[-1]
        for name, group in _by_name(after).items()
        if name in earlier
        and [one.text for one in earlier[name]] != [one.text for one in group]
        and [one.shape for one in earlier[name]] != [one.shape for one in group]
    ]


def _reached(altered: Sequence[Definition], definitions: Sequence[Definition]) -> set[str]:
    """The names of what is altered, and of all in the file that depends on it."""
    reached = {one.name for one in altered}
    pending = [one for one in altered if one.kind != "case"]
    while pending:
        cause = pending.pop()
        for one in definitions:
            if one.name not in reached and _depends(one, cause):
                reached.add(one.name)
                if one.kind != "case":
                    pending.append(one)
    return reached


def _depends(one: Definition, cause: Definition) -> bool:
    if cause.kind == "suite" and owner(one) == cause.name:
        return True
    if cause.implicit and owner(cause) in ("", owner(one)):
        return True
    name = short_name(cause)
    return name.encode() in one.text and name in one.uses.names and one.kind != "import"


def _changes_data(
    altered: Sequence[Definition], before: Sequence[Definition], after: Sequence[Definition]
) -> bool:
    """For a file without cases: whether a table or a fixture's values are new or different."""
    if not before:
        return any(one.kind == "value" for one in after)
    earlier = {one.name: one for one in before}
    return any(
        one.kind == "value"
        or one.uses.literals != earlier[one.name].uses.literals
        or "params" in one.uses.keywords
        for one in altered
    )


def _follow(gone: dict[CaseName, Definition], fresh: dict[CaseName, Definition]) -> list[Rename]:
    """Pairs cases that left with cases that came, by the surest likeness first."""
    likenesses: list[Callable[[Definition], object]] = [
        lambda case: (short_name(case), case.shape),
        lambda case: case.shape,
        lambda case: case.name,
        short_name,
    ]
    gone, fresh, renames = dict(gone), dict(fresh), []
    for likeness in likenesses:
        waiting = defaultdict(list)
        for name, case in gone.items() if fresh else ():
            waiting[likeness(case)].append(name)
        for name, case in list(fresh.items()) if waiting else ():
            if alike := waiting.get(likeness(case)):
                renames.append(Rename(old=alike.pop(0), new=name))
                del gone[renames[-1].old], fresh[name]
    return renames
