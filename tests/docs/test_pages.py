"""What can be checked in the manual without running its commands."""

import ast
import re
import runpy
import tomllib

import click
import pytest

from snowpr.cli import snowpr
from snowpr.config import load_config
from snowpr.runners.answer.answer_key import AnswerKey
from tests.docs.manual import PAGES, TOP, anchors, blocks, prose, read

every_page = pytest.mark.parametrize("page", PAGES)
SOURCE_FOLDERS = ["snowpr", "benchmarks", "build_farm", "checks", "harnesses", "judge_prompts"]
SOURCE_FOLDERS += ["mining", "releases", "runners", "task_templates", "docs"]


def assert_resolves(folder, target):
    name, _, anchor = target.partition("#")
    path = (folder / name).resolve()
    assert path.exists(), target
    assert not anchor or anchor in anchors(path), target


def test_the_generated_reference_is_current():
    pages = runpy.run_path(str(TOP / "docs/generate_reference.py"))["pages"]()
    assert len(pages) == 2
    for path, text in pages.items():
        assert read(path) == text, "Run `make docs`."


@every_page
def test_links_resolve(page):
    path = TOP / page
    for target in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        assert_resolves(path.parent, path.name + target if target[0] == "#" else target)


def test_the_source_points_only_to_pages_that_exist():
    suffixes = {".py", ".toml", ".j2", ".html", ".js", ".yml", ".sh"}
    files = [path for name in SOURCE_FOLDERS for path in (TOP / name).rglob("*")]
    texts = [read(path) for path in files if path.suffix in suffixes]
    targets = re.findall(r"\bdocs/[\w/-]+\.(?:md|yml)(?:#[\w-]+)?", "\n".join(texts))
    assert targets
    for target in targets:
        assert_resolves(TOP, target)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"]({page})" not in read("README.md")] == ["README.md"]


@every_page
def test_examples_load(page, tmp_path):
    for block in blocks(page):
        assert block.language, f"This block needs a language:\n{block.text}"
        if source := block.attributes.get("from"):
            assert block.text in read(source)
        elif block.language == "python":
            ast.parse(block.text)
        elif block.attributes.get("model") == "grounds":
            AnswerKey.model_validate(tomllib.loads(block.text))
        # Any other file is read by the command that follows it.
        elif block.language == "toml" and block.attributes.get("file") in (None, "snowpr.toml"):
            (tmp_path / "snowpr.toml").write_text(block.text)
            load_config(tmp_path / "snowpr.toml")


@every_page
def test_commands_within_sentences_exist(page):
    for line in re.findall(r"`snowpr ([^`]+)`", prose(page)):
        command, words = snowpr, line.split()
        while isinstance(command, click.Group) and words and words[0][0] != "-":
            command = command.commands[words.pop(0)]
        known = {name for option in [*snowpr.params, *command.params] for name in option.opts}
        assert {word for word in words if word[0] == "-"} <= known, line
    for target in re.findall(r"`make (\w+)`", prose(page)):
        assert f"\n{target}:" in read("Makefile")
