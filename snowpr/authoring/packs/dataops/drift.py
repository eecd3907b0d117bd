"""Two sources state the same metrics in different units. A few of them disagree."""

import json
from random import Random

from snowpr.authoring.packs.dataops.truth import answer, truth
from snowpr.authoring.packs.pack import Generated, as_csv

_SUBJECTS = ("orders", "sessions", "refunds", "sign-ups", "parcels", "tickets", "renewals")
_PLACES = ("north", "south", "east", "west", "online")
_UNITS = {"ones": 1, "hundreds": 100, "thousands": 1000}
# Far enough from the limit of 0.5% that it does not matter which source one divides by.
_NOISE, _GAPS = (0, 0, 0.001, -0.003), (0.008, -0.01, 0.04, -0.12, 0.5)


def generate(seed: int, scale: int) -> Generated:
    """Generates `scale` metrics that agree, and a few that do not."""
    random = Random(f"metric-drift {seed}")
    count = scale + (drifting := max(3, scale // 20))
    gaps = {n: _GAPS[index % 5] for index, n in enumerate(random.sample(range(count), drifting))}
    finance, product, differences = [], [], {}
    for number in range(count):
        name, unit = f"M{number + 1:05}", random.choice([*_UNITS])
        stated = random.randrange(100, 9_000) * 100
        measured = round(stated * (1 + gaps.get(number, random.choice(_NOISE))))
        title = f"{random.choice(_SUBJECTS)}, {random.choice(_PLACES)}"
        finance.append((name, title, f"{stated / _UNITS[unit]:g}", unit))
        # The product team restates a figure by adding a line.
        values = [measured] if random.random() > 0.15 else [round(measured * 1.3), measured]
        for revision, value in enumerate(values, start=1):
            product.append(json.dumps({"metric": name, "revision": revision, "value": value}))
        if number in gaps:
            differences[name] = stated - measured
    random.shuffle(product)
    large = {name: gap for name, gap in differences.items() if abs(gaps[int(name[1:]) - 1]) > 0.02}
    return Generated(
        start={
            "sources/finance.csv": as_csv(("metric", "title", "value", "unit"), finance),
            "sources/product.jsonl": "\n".join(product) + "\n",
        },
        solution=answer(differences),
        hidden=truth(differences, tolerance=0.5),
        wrong={"only-large-gaps": answer(large)},
        shared_folders=["_answer"],
    )
