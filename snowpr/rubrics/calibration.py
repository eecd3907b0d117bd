"""Holding each judge against the reviewers' labels."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from snowpr import statistics
from snowpr.benchmark import Benchmark
from snowpr.records.rubric import Asked, Example, Label, Standing
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.settings import Settings
from snowpr.storage import Home
from snowpr.storage.files import read_records, write_records

Pairs = Sequence[tuple[Example, Label]]


def calibrate(benchmark: Benchmark) -> list[Standing]:
    """It is stored, and reports go by it."""
    examples, settings = Examples(benchmark.home), Settings.load(benchmark.data)
    labels, groups = examples.labels.all(), defaultdict(list)
    for _, one in sorted(examples.asked.all().items()):
        groups[one.asked, one.model, one.judge].append(one)
    found = [
        _standing(own[0], [(x, labels[x.key]) for x in own if x.key in labels], settings)
        for _, own in sorted(groups.items())
    ]
    if found:
        write_records(benchmark.home.calibration, found)
    return found


def standings(home: Home) -> list[Standing]:
    remedy = "Run `snowpr calibrate` again."
    return read_records(home.calibration, Standing, remedy) if home.calibration.exists() else []


def doubt(
    known: Sequence[Standing], asked: Asked, judge: str, concerns: Collection[str] = ()
) -> str:
    """Why this judge is not calibrated for these concerns. Empty if it is."""
    own = next((one for one in known if (one.asked, one.judge) == (asked, judge)), None)
    if own is None:
        return "`snowpr calibrate` has not measured it with this prompt"
    unseen = len({*concerns} - {*own.concerns})
    return own.lacks or f"{unseen} of its concerns have no held-out label" * bool(unseen)


def _standing(sample: Example, pairs: Pairs, settings: Settings) -> Standing:
    held = [(x, label) for x, label in pairs if x.is_held_out]
    answers = [(x.answer, label.answer) for x, label in held]
    agreement = statistics.share(sum(a == b for a, b in answers), len(held))
    kappa, lacks = statistics.kappa(answers), ""
    if len(held) < settings.least_labels:
        lacks = f"it has {len(held)} held-out labels, and needs {settings.least_labels}"
    elif kappa is None:
        lacks = "its held-out labels are all alike"
    elif kappa < settings.least_kappa:
        lacks = f"its kappa is {kappa:.2f}, and must be {settings.least_kappa:g}"
    return Standing(
        asked=sample.asked,
        model=sample.model,
        judge=sample.judge,
        held_out=len(held),
        agreement=agreement.value if agreement else None,
        interval=agreement.interval if agreement else None,
        kappa=kappa,
        labelled_by=Counter(str(label.by) for _, label in held),
        concerns=tuple(sorted({x.concern for x, _ in held if x.concern})),
        lacks=lacks,
        tuning=len(pairs) - len(held),
        disagreements=tuple(x.key for x, y in pairs if not x.is_held_out and x.answer != y.answer),
    )
