"""An agent's own copy of the packages, and launchers that use it offline."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from snowpr.runners.command.installs import copy, naming, relocate
from snowpr.runners.command.packages import Packages
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.scripts import filled, spelled
from snowpr.storage.files import write_atomically


def equip(
    preset: Preset,
    packages: Packages,
    folder: str,
    workspace: Path,
    tools: Path,
    usual: Mapping[str, str],
    more: Mapping[str, str],
) -> None:
    """Copies, since an agent could alter what the grader reads. `more` are further launchers."""
    (tools / "packages").mkdir(parents=True, exist_ok=True)
    for part in packages.folder.iterdir():
        if part.name not in ("done", "installs"):
            copy(part, tools / "packages" / part.name)
    copy(packages.kit, tools / "kit")
    packages.installs.place(workspace)
    listing = packages.installs.listing
    moves = {packages.folder: tools / "packages"}
    moves |= {Path(listing.top): workspace} if listing.top else {}
    for copied in (tools / "packages", *(workspace / path for path in listing.paths)):
        relocate(naming(copied, *moves), moves)
    (workspace / ".git/info").mkdir(exist_ok=True)
    with (workspace / ".git/info/exclude").open("a", errors="surrogateescape") as ignored:
        ignored.writelines(f"/{path}\n" for path in listing.paths)

    own = {name: tools / name for name in ("packages", "kit", "output", "home", "report")}
    values = {**packages.values, **own, "folder": workspace / folder}
    variables = packages.programs.variables(usual)
    variables |= {name: filled(text, values) for name, text in preset.variables.items()}
    exports = "".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items())
    first = f"[ -d {{output}} ] || {{ mkdir {{output}}\n{preset.prepare or ':'}\n}}\n"
    (tools / "bin").mkdir(exist_ok=True)
    for name, script in {**more, **(preset.launchers or _launchers(preset))}.items():
        text = f"#!/bin/sh\n{exports}{spelled(first + script, values)}\n"
        write_atomically(tools / "bin" / name, text.encode(errors="surrogateescape"))
        (tools / "bin" / name).chmod(0o755)


def _launchers(preset: Preset) -> dict[str, str]:
    """A team's own command takes its test files as arguments."""
    if preset.markers:
        return {}
    script = f"cd {{folder}} && (\n:\n{preset.build}\n) && (\n{preset.command}\n)"
    script = re.sub(r"\{(files|units)\}", '"$@"', script)
    return {"run-tests": f"{script}\ncode=$?\ncat {{report}} 2>/dev/null\nexit $code"}
