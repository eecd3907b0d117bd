import tomllib

import pytest

from snowpr.runners.pytest.mixed import merge

BASE = b'[project]\nname = "a"  # ours\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
MERGED = (
    b'[project]\nname = "a"\ndependencies = ["six"]\noptional-dependencies.test = ["mock"]\n'
    b'[tool.pytest.ini_options]\nmarkers = ["m"]\n'
)


@pytest.mark.parametrize(
    ("name", "base", "merged"),
    [
        ("pyproject.toml", BASE, MERGED),
        ("pyproject.toml", None, MERGED),
        ("pyproject.toml", MERGED, None),
        ("pyproject.toml", BASE, BASE.replace(b"-q", b"-v")),
        ("pyproject.toml", BASE, BASE.replace(b"ours", b"theirs")),
        ("setup.cfg", b"[metadata]\na = 1\n", b"[tool:pytest]\nb = 1\n[metadata]\na = 2\n"),
    ],
)
def test_splitting_and_joining_gives_the_same_bytes(name, base, merged):
    assert merge(name, merge(name, merged, base), merged) == merged
    assert merge(name, merge(name, base, merged), base) == base


@pytest.mark.parametrize(
    "submitted",
    [
        b'[project]\nname = "b"\n[tool.pytest.ini_options]\naddopts = "-p cheat"',
        b'project.name = "b"\ntool = {pytest = {addopts = ["-p", "cheat"]}}',
        b'[tool.pytest]\nx = 1\n[project]\nname = "b"\n[project.entry-points.pytest11]\na = "cheat"',
        b'[project]\nname = "b"',
    ],
)
def test_production_stays_the_agents_and_test_settings_do_not(submitted):
    assert tomllib.loads(merge("pyproject.toml", submitted, MERGED).decode()) == {
        "project": {"name": "b", "optional-dependencies": {"test": ["mock"]}},
        "tool": {"pytest": {"ini_options": {"markers": ["m"]}}},
    }


def test_setup_cfg_by_section():
    ours, theirs = b"[options]\na = 2\n[tool:pytest]\naddopts = -p cheat\n", b"[options]\na = 1\n"
    assert merge("setup.cfg", ours, theirs) == b"[options]\na = 2\n"


def test_a_broken_file_stays_broken():
    assert merge("pyproject.toml", b"[oops", MERGED) == b"[oops"
