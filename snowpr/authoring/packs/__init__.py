"""Built-in packs of tasks. Their data is generated here, and the rest is in task_templates/."""

from collections.abc import Sequence
from itertools import product

from snowpr.authoring.blueprint import Blueprint
from snowpr.authoring.packs import concerns, dataops, warehouse
from snowpr.authoring.packs.templates import blueprint
from snowpr.errors import InputError
from snowpr.storage.data import DataFiles

PACKS = {pack.name: pack for pack in (concerns.PACK, dataops.PACK, warehouse.PACK)}
DEFAULT_SEED = 1


def generate(
    data: DataFiles,
    name: str,
    seeds: Sequence[int] = (),
    scales: Sequence[int] = (),
    only: Sequence[str] = (),
) -> list[Blueprint]:
    """Returns a pack's tasks for each seed and scale. They are the same bytes on any machine."""
    if not (pack := PACKS.get(name)):
        raise InputError(f"There is no pack `{name}`.", f"The packs are {', '.join(PACKS)}.")
    tasks = [*dict.fromkeys(task.removeprefix(f"{name}-") for task in only or pack.tasks)]
    for task in (task for task in tasks if task not in pack.tasks):
        raise InputError(f"The pack has no task `{task}`.", f"It has {', '.join(pack.tasks)}.")
    if not (is_seeded := pack.max_scale > 1) and (seeds or scales):
        raise InputError(f"The {name} pack has no seed and no scale.", "Leave those out.")
    for scale in (scale for scale in scales if not 1 <= scale <= pack.max_scale):
        message = f"The {name} pack has no scale {scale:,}."
        raise InputError(message, f"Give one from 1 to {pack.max_scale:,}.")
    combinations = product(
        dict.fromkeys(seeds or [DEFAULT_SEED]), dict.fromkeys(scales or [pack.scale])
    )
    blueprints = []
    for (seed, scale), task in product(combinations, tasks):
        suffix = f"-x{scale}" if scale != pack.scale else ""
        suffix += f"-s{seed}" if seed != DEFAULT_SEED else ""
        parameters = {"seed": seed, "scale": scale} if is_seeded else {}
        settings = {"pack": name, "name": task + suffix, **parameters}
        blueprints.append(blueprint(data, name, task, settings, pack.tasks[task](seed, scale)))
    return blueprints
