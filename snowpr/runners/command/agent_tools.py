"""Gives an agent its own copy of the packages, and launcher scripts that use that copy offline."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from snowpr.runners.command.installs import copy, files_containing, relocate
from snowpr.runners.command.packages import Packages
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.scripts import expand_script, expand_text
from snowpr.storage.files import write_atomically


def install_agent_tools(
    preset: Preset,
    packages: Packages,
    folder: str,
    workspace: Path,
    tools: Path,
    sandbox_variables: Mapping[str, str],
    extra_launchers: Mapping[str, str],
) -> None:
    """The packages are copied, since an agent could otherwise alter what the grader reads."""
    (tools / "packages").mkdir(parents=True, exist_ok=True)
    for part in packages.folder.iterdir():
        if part.name not in ("done", "installs"):
            copy(part, tools / "packages" / part.name)
    copy(packages.kit, tools / "kit")
    packages.installs.copy_into(workspace)
    listing = packages.installs.listing
    moves = {packages.folder: tools / "packages"}
    moves |= {Path(listing.top): workspace} if listing.top else {}
    for copied in (tools / "packages", *(workspace / path for path in listing.paths)):
        relocate(files_containing(copied, *moves), moves)
    (workspace / ".git/info").mkdir(exist_ok=True)
    with (workspace / ".git/info/exclude").open("a", errors="surrogateescape") as ignored:
        ignored.writelines(f"/{path}\n" for path in listing.paths)
    paths = {name: tools / name for name in ("packages", "kit", "output", "home", "report")}
    values = {**packages.values, **paths, "folder": workspace / folder}
    variables = packages.programs.variables(sandbox_variables)
    variables |= {name: expand_text(text, values) for name, text in preset.variables.items()}
    exports = "".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items())
    prelude = f"[ -d {{output}} ] || {{ mkdir {{output}}\n{preset.prepare or ':'}\n}}\n"
    (tools / "bin").mkdir(exist_ok=True)
    launchers = {**extra_launchers, **(preset.launchers or _default_launchers(preset))}
    for name, script in launchers.items():
        text = f"#!/bin/sh\n{exports}{expand_script(prelude + script, values)}\n"
        write_atomically(tools / "bin" / name, text.encode(errors="surrogateescape"))
        (tools / "bin" / name).chmod(0o755)


def _default_launchers(preset: Preset) -> dict[str, str]:
    """Returns `run-tests` for a team's own command. It takes test files as arguments."""
    if preset.markers:
        return {}
    script = f"cd {{folder}} && (\n:\n{preset.build}\n) && (\n{preset.command}\n)"
    script = re.sub(r"\{(files|units)\}", '"$@"', script)
    return {"run-tests": f"{script}\ncode=$?\ncat {{report}} 2>/dev/null\nexit $code"}
