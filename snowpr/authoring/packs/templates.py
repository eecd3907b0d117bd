"""Puts a task's template files together with its generated ones."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from snowpr.authoring.blueprint import Blueprint, TaskSettings, as_files
from snowpr.authoring.packs.pack import Generated, Texts
from snowpr.errors import InputError
from snowpr.storage import TaskFolder
from snowpr.storage.data import DataFiles

_MISTAKES = "mistakes.toml"
"""Wrong solutions, as edits of the right one, so that the two cannot drift apart."""


def blueprint(
    data: DataFiles, pack: str, task: str, overrides: Mapping[str, object], generated: Generated
) -> Blueprint:
    files: dict[str, str] = {}
    settings: dict[str, object] = {}
    folder = TaskFolder(Path())
    for name in ("_all", *generated.shared_folders, task):
        prefix = f"task_templates/packs/{pack}/{name}/"
        for path in data.names(f"{prefix}**/*"):
            files[path.removeprefix(prefix)] = data.text(path)
        settings |= tomllib.loads(files.pop(str(folder.card), ""))

    def under(part: Path) -> dict[str, str]:
        prefix = f"{part}/"
        return {path.removeprefix(prefix): files[path] for path in files if path.startswith(prefix)}

    start = {**under(folder.start), **generated.start}
    solution = {**under(folder.solution), **generated.solution}
    wrong = {**dict(_mistakes(files.get(_MISTAKES, ""), start | solution)), **generated.wrong}
    samples = {path.partition("/")[0] for path in under(folder.samples)}
    return Blueprint(
        TaskSettings.model_validate({**settings, **overrides}),
        "\n".join(filter(None, (files[str(folder.description)], files.get("footer.md")))),
        as_files(start),
        as_files(solution),
        as_files({**under(folder.hidden), **generated.hidden}),
        {name: as_files(texts) for name, texts in wrong.items()},
        {name: as_files(under(folder.samples / name)) for name in sorted(samples)},
        files.get(str(folder.checklist), ""),
    )


def _mistakes(text: str, solved: Texts) -> Iterator[tuple[str, Texts]]:
    for name, edits in tomllib.loads(text).items():
        files: dict[str, str] = {}
        for edit in edits:
            before = files.get(path := edit["path"], solved.get(path, ""))
            if edit["old"] not in before:
                message = f"The mistake `{name}` replaces text that {path} does not have."
                raise InputError(message, f"Correct {_MISTAKES}.")
            files[path] = before.replace(edit["old"], edit["new"])
        yield name, files
