"""Drafts and checks ten Bazel tasks, beside the same Bazel commands with nothing around them.

Usage: .venv/bin/python benchmarks/bazel.py BAZEL

The history is the Bazel demo's first commit, and five changes each in Java and C++. The bare
commands run once with one server, and once with a fresh output base for each test run. Of those,
every fifth is made and the time is scaled. Switching the checkout is not counted in either.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from measuring import Targets, cost

import snowpr
from snowpr.git.checkout import Checkout
from snowpr.git.store import Store, Tree
from snowpr.pipeline.setup.demo.sample import Sample, Step, write_repository
from snowpr.runners.bazel.server import Call, Server
from snowpr.sandbox import Exit
from snowpr.storage.files import remove_folder

SAMPLED = 5
Commands = list[tuple[str, list[str]]]


def changes() -> Iterator[Step]:
    for n in range(5):
        tariff, tests = "public final class Tariff {\n", "public class TariffTest {\n"
        method = f"public static int off{n}(int grams) {{ return price(grams) - {n}; }}\n"
        case = f"@Test public void rebate{n}() {{ assertEquals({300 - n}, Tariff.off{n}(0)); }}\n"
        yield Step(
            message=f"Offer a rebate (#{2 * n + 1})",
            replace_text={
                "java/freight/Tariff.java": (tariff, tariff + method),
                "javatests/freight/TariffTest.java": (tests, tests + case),
            },
        )
        start = "int Zone(int kilometres) {\n"
        yield Step(
            message=f"Serve an island (#{2 * n + 2})",
            replace_text={
                "routing/zone.cc": (start, f"{start}if (kilometres == 900{n}) return 3;\n")
            },
            append={
                "routing/zone_test.cc": f"TEST(Zone, Island{n}) {{ EXPECT_EQ(Zone(900{n}), 3); }}\n"
            },
        )


def ours(folder: Path) -> tuple[float, Commands, Store]:
    commands: Commands = []
    real = Server.call

    def noting(server: Server, tree: Tree, call: Call) -> Exit:
        # Composed trees would go with the site.
        if call.command == "test" and not benchmark.store.sizes([tree.oid]):
            started = time.monotonic()
            tree.store.pack([tree.oid], benchmark.store.objects)
            aside.append(time.monotonic() - started)
        words = list(call.arguments)
        plain = (
            words
            if call.command == "query"
            else ["-k", "--nocache_test_results", *words[words.index("--") :]]
        )
        commands.append((tree.oid, [call.command, *plain]))
        return real(server, tree, call)

    benchmark, aside = snowpr.Benchmark.open(folder), []
    started = time.monotonic()
    with patch.object(Server, "call", noting):
        tasks = snowpr.build(benchmark, audit=False).tasks
    seconds = time.monotonic() - started - sum(aside)
    if [task.state for task in tasks] != ["draft"] * 10:
        sys.exit(f"Not all ten are drafts: {[task.state for task in tasks]}")
    return seconds, commands, benchmark.store


def bare(bazel: str, commands: Commands, checkout: Checkout) -> float:
    out, seconds = checkout.folder.with_name("out"), 0.0
    line = [bazel, f"--output_user_root={out}"]
    for tree, words in commands:
        checkout.show(tree)
        seconds += cost([*line, *words], checkout.folder, ok=(0, 1, 3, 4)).seconds
    subprocess.run([*line, "shutdown"], cwd=checkout.folder, capture_output=True, check=True)
    remove_folder(out)
    return seconds


def main() -> None:
    bazel, sample, targets = str(Path(sys.argv[1]).resolve()), Sample.load("monorepo"), Targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "freight")
        write_repository(sample.replace(steps=(sample.steps[0], *changes())), folder)
        (folder / "snowpr.toml").write_text(f'[bazel]\nbinary = "{bazel}"\n')
        seconds, commands, store = ours(folder)
        checkout = Checkout(store, Path(name, "bare"))
        warm = bare(bazel, commands, checkout)
        runs = [one for one in commands if one[1][0] == "test"]
        cold = [bare(bazel, [one], checkout) for one in runs[::SAMPLED]]
    fresh = sum(cold) / len(cold) * len(runs)
    print(f"SnowPR {seconds:.0f} s in {len(runs)} runs, bare {warm:.0f} s, fresh {fresh:.0f} s")
    targets.at_most("against the bare commands", seconds / warm, 1.2)
    targets.at_most("against a fresh output base for each run", seconds / fresh, 0.33)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
