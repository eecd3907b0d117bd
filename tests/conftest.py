import gc
import os
import shutil
import signal

import pytest

from snowpr import Benchmark, mine
from tests.caching import drop_unused_caches, kept_cache
from tests.llm.server import Scripted
from tests.projects import path_with_tools
from tests.shop import START, add_change, make_shop, task_of
from tests.support import Repo, need

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    if "PYTEST_XDIST_WORKER" not in os.environ:
        drop_unused_caches()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keeps the tests' rewritten bytecode, and keeps all that is loaded from the garbage collector."""
    gc.disable()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("sys.dont_write_bytecode", False)
            return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Slow tests start first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("slow"))
    for item in items:
        # Each worker would start a server of its own.
        if "bazel" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("bazel"))


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user(tmp_path_factory):
    """One cache of environments for all workers and runs, and none of the user's git settings."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SNOWPR_CACHE_DIR", str(kept_cache()))
        patch.setenv("PATH", path_with_tools())
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_CEILING_DIRECTORIES", str(base))
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """For a test that watches a set-up or a download, which the kept cache would spare."""
    monkeypatch.setenv("SNOWPR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    need(program, "needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def server():
    with Scripted() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def _built_once(tmp_path_factory, _apart_from_the_user):
    repo = make_shop(tmp_path_factory.mktemp("built"))
    repo.commit("Explain (#2)", {"README.md": "A shop.\n"})
    assert task_of(repo, repeats=3).state == "draft"
    return repo.path


@pytest.fixture
def built(_built_once, tmp_path):
    """A repository of its own with the draft shop-1, and the dropped change shop-2."""
    return shutil.copytree(_built_once, tmp_path / "shop", symlinks=True)


@pytest.fixture
def four(tmp_path):
    """Mined: shop-1 to shop-4, which add alpha, beta, gamma and delta."""
    repo = Repo(tmp_path / "shop")
    repo.commit("Start", START | {".gitignore": "snowpr.toml\n"})
    for number, name in enumerate(("alpha", "beta", "gamma", "delta"), start=1):
        add_change(repo, name, number)
    mine(Benchmark.open(repo.path))
    return repo
