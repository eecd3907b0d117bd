"""Packs. A task's words and tests are in task_templates/packs/. Its data is made here."""

from collections.abc import Sequence
from itertools import product

from snowpr.authoring.blueprint import Blueprint
from snowpr.authoring.packs import concerns, dataops, warehouse
from snowpr.authoring.packs.templates import blueprint
from snowpr.errors import InputError
from snowpr.storage.data import Data

PACKS = {one.name: one for one in (concerns.PACK, dataops.PACK, warehouse.PACK)}
USUAL_SEED = 1


def generate(
    data: Data,
    name: str,
    seeds: Sequence[int] = (),
    scales: Sequence[int] = (),
    only: Sequence[str] = (),
) -> list[Blueprint]:
    """The same arguments give the same bytes, on any machine."""
    if not (pack := PACKS.get(name)):
        raise InputError(f"There is no pack `{name}`.", f"The packs are {', '.join(PACKS)}.")
    tasks = [*dict.fromkeys(one.removeprefix(f"{name}-") for one in only or pack.tasks)]
    for task in (one for one in tasks if one not in pack.tasks):
        raise InputError(f"The pack has no task `{task}`.", f"It has {', '.join(pack.tasks)}.")
    if not (has_dials := pack.most_scale > 1) and (seeds or scales):
        raise InputError(f"The {name} pack has no seed and no scale.", "Leave those out.")
    for scale in (one for one in scales if not 1 <= one <= pack.most_scale):
        message = f"The {name} pack has no scale {scale:,}."
        raise InputError(message, f"Give one from 1 to {pack.most_scale:,}.")
    dials = product(dict.fromkeys(seeds or [USUAL_SEED]), dict.fromkeys(scales or [pack.scale]))
    found = []
    for (seed, scale), task in product(dials, tasks):
        suffix = f"-x{scale}" * (scale != pack.scale) + f"-s{seed}" * (seed != USUAL_SEED)
        card = {
            "pack": name,
            "name": task + suffix,
            **({"seed": seed, "scale": scale} if has_dials else {}),
        }
        found.append(blueprint(data, name, task, card, pack.tasks[task](seed, scale)))
    return found
