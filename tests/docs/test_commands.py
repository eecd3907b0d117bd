"""Runs the manual's commands. The tutorial runs once, and each other page on a copy of its result."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from uv import find_uv_bin

from snowpr.cli import snowpr as command_tree
from tests.docs.manual import PAGES, TOP, blocks, commands, read
from tests.sandbox.kinds import kind_named
from tests.shop import ask, snowpr

TUTORIAL = "docs/tutorial.md"
MODEL_URL = "http://127.0.0.1:8000/v1"

# Commands that cannot run here, with the reason. They are only checked against what defines them.
NOT_RUN = {
    r"snowpr (review|farm up)$": "serves until Ctrl-C",
    r"snowpr .*--github": "asks GitHub",
    r"snowpr .*--cluster|dask ": "needs a cluster",
    r"snowpr run --agent claude ": "needs a paid agent",
    r"snowpr .*\bskilled\b": "needs six tasks, and tests/rubrics runs this recipe's comparisons",
    r"snowpr demo --bazel": "takes minutes",
    r"harbor run ": "needs container images from a registry",
    r"make |pip install '\.\[": "would install or test SnowPR itself",
}


def is_run(command):
    return not any(re.match(pattern, command.line) for pattern in NOT_RUN)


def matches(shown_output, printed):
    """`...` stands for any text. On a line of its own, it may also stand for no line at all."""
    parts = re.split(r"\.\.\.\n?", shown_output)
    return re.fullmatch(".*".join(map(re.escape, parts)), printed, re.S) is not None


class Reader:
    """Follows a page from top to bottom, as someone at a terminal would."""

    def __init__(self, folder, monkeypatch=None, model_url=None):
        self.folder, self.monkeypatch, self.model_url = folder, monkeypatch, model_url

    def follow(self, page):
        for block in blocks(page):
            if name := block.attributes.get("file"):
                self.append(self.folder / name, block.text)
            for command in filter(is_run, block.commands):
                printed = self.run(command)
                if command.shown_output:
                    assert matches(command.shown_output, printed), f"$ {command.line}\n{printed}"

    def append(self, path, text):
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(text.replace(MODEL_URL, str(self.model_url)))

    def run(self, command):
        match shlex.split(command.line):
            case ["snowpr", *arguments]:
                words = [path for word in arguments for path in self.expand(word)]
                return snowpr(self.folder, *words, code=command.exit_code).stdout
            case ["cd", name]:
                self.folder = (self.folder / name).resolve(strict=True)
                return ""
            case ["pip", "install", name]:
                return self.install(self.folder / name)
            case ["python", *arguments]:
                line = [sys.executable, *arguments]
            case _:
                line = ["sh", "-c", command.line]
        done = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == command.exit_code, done.stdout + done.stderr
        return done.stdout

    def expand(self, word):
        """Expands a pattern that ends in `.*`, as the shell would."""
        return sorted(self.folder.glob(word)) if word.endswith(".*") else [word]

    def install(self, package):
        """Installs into a folder of its own, so that other tests do not see the package."""
        target = package.with_name("site-packages")
        options = ["--quiet", "--python", sys.executable, "--target", target]
        subprocess.run([find_uv_bin(), "pip", "install", *options, package], check=True)
        self.monkeypatch.syspath_prepend(target)
        return ""


@pytest.fixture(scope="module")
def after_tutorial(tmp_path_factory):
    kind_named("bubblewrap")
    clone = tmp_path_factory.mktemp("tutorial") / "snowpr"
    clone.mkdir()
    (clone / "docs").symlink_to(TOP / "docs")
    reader = Reader(clone)
    reader.follow(TUTORIAL)
    return reader.folder


@pytest.fixture
def tally(after_tutorial, tmp_path):
    return Path(shutil.copytree(after_tutorial, tmp_path / "tally", symlinks=True))


@pytest.mark.slow
@pytest.mark.xdist_group("manual")
class TestOnTheSample:
    @pytest.mark.parametrize(
        "page", [page for page in PAGES if page != TUTORIAL and any(map(is_run, commands(page)))]
    )
    def test_a_page_can_be_followed(self, page, tally, monkeypatch, server):
        Reader(tally, monkeypatch, server.url).follow(page)

    def test_the_json_reference_has_the_keys_of_each_record(self, tally):
        report = ask(tally, "report")
        grade = next(tally.glob(".snowpr/trials/hasty/*/grade.json"))
        records = {
            "funnel": ask(tally, "status"),
            "change": ask(tally, "changes")[0],
            "task": ask(tally, "show", "tally-1"),
            "result": ask(tally, "run", "--agent", "hasty", "--trials", 1)[0],
            "grade": json.loads(grade.read_text()),
            "report": report,
            "an agent in a report": report["agents"][0],
        }
        for name, record in records.items():
            row = re.search(rf"(?m)^\| {name} \|(.*)", read("docs/reference/json.md"))[1]
            listed = re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", row))
            assert set(record) <= {"format", *listed}, name


def parse(group, arguments):
    """Has click parse a command line down to its last subcommand, without running anything."""
    context = click.Context(group)
    while isinstance(group, click.Group):
        _, group, arguments = group.resolve_command(context, arguments)
    group.make_context(group.name, arguments, parent=context)


def test_commands_that_cannot_run_here_are_well_formed():
    from distributed.cli import dask_scheduler, dask_worker

    dask = click.Group(commands={"scheduler": dask_scheduler.main, "worker": dask_worker.main})
    extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
    lines = [command.line for page in PAGES for command in commands(page) if not is_run(command)]
    for pattern in NOT_RUN:
        assert any(re.match(pattern, line) for line in lines), f"No page has {pattern} any more."
    for line in lines:
        match shlex.split(line):
            case ["snowpr", *arguments]:
                parse(command_tree, arguments)
            case ["dask", *arguments]:
                parse(dask, arguments)
            case ["make", target]:
                assert f"\n{target}:" in read("Makefile")
            case ["pip", "install", package]:
                assert package.strip(".[]") in extras
            case words:
                assert words[0] == "harbor"


def test_shown_output_must_match_apart_from_its_gaps():
    assert matches("a\n...\nc\n", "a\nb\nc\n") and matches("a\n...\n", "a\n")
    assert not matches("a\n...\nc\n", "a\nb\nd\n") and not matches("a\n", "a\nb\n")
