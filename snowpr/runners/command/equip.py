"""An agent's own copy of the packages, and launchers that use it offline."""

import os
import shlex
from pathlib import Path

from snowpr.home.files import write_atomically
from snowpr.runners.command.packages import Packages, copy
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.scripts import filled, spelled


def equip(preset: Preset, packages: Packages, folder: str, workspace: Path, tools: Path) -> None:
    """Copies, since an agent could alter what the grader reads."""
    (tools / "packages").mkdir(parents=True, exist_ok=True)
    for part in packages.folder.iterdir():
        if part.name not in ("done", "installs", "tree"):
            copy(part, tools / "packages" / part.name)
    copy(packages.kit, tools / "kit")
    packages.install(workspace)
    (workspace / ".git/info").mkdir(exist_ok=True)
    with (workspace / ".git/info/exclude").open("a", errors="surrogateescape") as ignored:
        ignored.writelines(f"/{path}\n" for path in packages.installs)

    own = {name: tools / name for name in ("packages", "kit", "output", "home")}
    values = {**packages.values, **own, "folder": workspace / folder}
    variables = packages.programs.variables(os.environ)
    variables |= {name: filled(text, values) for name, text in preset.variables.items()}
    exports = "".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items())
    first = f"[ -d {{output}} ] || {{ mkdir {{output}}\n{preset.prepare or ':'}\n}}\n"
    (tools / "bin").mkdir(exist_ok=True)
    for name, script in preset.launchers.items():
        text = f"#!/bin/sh\n{exports}{spelled(first + script, values)}\n"
        write_atomically(tools / "bin" / name, text.encode(errors="surrogateescape"))
        (tools / "bin" / name).chmod(0o755)
