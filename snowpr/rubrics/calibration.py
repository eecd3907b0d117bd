"""Measures how well each judge of submissions agrees with the reviewers' labels."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from snowpr import statistics
from snowpr.benchmark import Benchmark
from snowpr.records.rubric import Example, JudgeAgreement, Label, QuestionKind
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.settings import RubricSettings
from snowpr.storage import BenchmarkHome
from snowpr.storage.files import read_records, write_records


def calibrate(benchmark: Benchmark) -> list[JudgeAgreement]:
    """Measures each judge, and stores the result for reports to read."""
    examples, settings = Examples(benchmark.home), RubricSettings.load(benchmark.data)
    labels, groups = examples.labels.all(), defaultdict(list)
    for _, example in sorted(examples.asked.all().items()):
        groups[example.asked, example.model, example.judge].append(example)
    calibrations = [_measure(group, labels, settings) for _, group in sorted(groups.items())]
    if calibrations:
        write_records(benchmark.home.calibration, calibrations)
    return calibrations


def load_calibrations(home: BenchmarkHome) -> list[JudgeAgreement]:
    remedy = "Run `snowpr calibrate` again."
    return (
        read_records(home.calibration, JudgeAgreement, remedy) if home.calibration.exists() else []
    )


def why_uncalibrated(
    calibrations: Sequence[JudgeAgreement],
    asked: QuestionKind,
    judge: str,
    concerns: Collection[str] = (),
) -> str:
    """Returns why this judge is not calibrated for these concerns, or "" if it is."""
    calibration = next(
        (entry for entry in calibrations if (entry.asked, entry.judge) == (asked, judge)), None
    )
    if calibration is None:
        return "`snowpr calibrate` has not measured it with this prompt"
    unlabelled = len({*concerns} - {*calibration.concerns})
    return calibration.lacks or (
        f"{unlabelled} of its concerns have no held-out label" if unlabelled else ""
    )


def _measure(
    examples: Sequence[Example], labels: Mapping[str, Label], settings: RubricSettings
) -> JudgeAgreement:
    sample = examples[0]
    pairs = [(example, labels[example.key]) for example in examples if example.key in labels]
    held_out = [(example, label) for example, label in pairs if example.is_held_out]
    answers = [(example.answer, label.answer) for example, label in held_out]
    agreement = statistics.share(sum(a == b for a, b in answers), len(held_out))
    kappa, lacks = statistics.kappa(answers), ""
    if len(held_out) < settings.least_labels:
        lacks = f"it has {len(held_out)} held-out labels, and needs {settings.least_labels}"
    elif kappa is None:
        lacks = "its held-out labels are all alike"
    elif kappa < settings.least_kappa:
        lacks = f"its kappa is {kappa:.2f}, and must be {settings.least_kappa:g}"
    return JudgeAgreement(
        asked=sample.asked,
        model=sample.model,
        judge=sample.judge,
        held_out=len(held_out),
        agreement=agreement.value if agreement else None,
        interval=agreement.interval if agreement else None,
        kappa=kappa,
        labelled_by=Counter(str(label.by) for _, label in held_out),
        concerns=tuple(sorted({example.concern for example, _ in held_out if example.concern})),
        lacks=lacks,
        tuning=len(pairs) - len(held_out),
        disagreements=tuple(
            example.key
            for example, label in pairs
            if not example.is_held_out and example.answer != label.answer
        ),
    )
