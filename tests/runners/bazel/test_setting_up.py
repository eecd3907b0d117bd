"""Versions of Bazel, bazelisk, and downloads."""

import hashlib
import shutil
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from snowpr.errors import BrokenEnvironment
from snowpr.records.run import Limits, Selection
from snowpr.storage.files import remove_folder
from tests import freight
from tests.freight import REPORTING, script_test
from tests.support import need, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_cache")]

PASSING = script_test("tests/a", REPORTING + "check x true")


@pytest.fixture
def served(tmp_path):
    """A folder on this machine's loopback, which the sandbox cannot reach."""
    (folder := tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_bazelisk_gets_the_version_that_each_commit_asks_for(bench, served, monkeypatch):
    (folder, url), tools = served, freight.bazel().parents[2]
    need((tools / "bazelisk/bazelisk").exists(), "needs bazelisk, which `make bazel` installs")
    for major, version in ((7, "7.7.1"), (9, "9.0.0")):
        for machine in ("x86_64", "arm64"):
            write(
                folder,
                {f"{version}/bazel-{version}-linux-{machine}": freight.bazel(major).read_bytes()},
            )
    monkeypatch.setenv("BAZELISK_BASE_URL", url)
    monkeypatch.setenv("PATH", str(tools / "bazelisk"), prepend=":")
    settings = f'[sandbox]\nreadable = ["{tools}"]\nwritable = ["{tools}/bazel-9/install.lock"]\n'
    opened = bench({"snowpr.toml": settings}, "bazel")
    for version in ("7.7.1", "9.0.0"):
        opened.replaced(freight.tools() | PASSING | {".bazelversion": f"{version}\n"}).open()
        assert (opened.environment.tools, opened.outcomes()) == (
            {"bazel": version},
            {"S.x": "passed"},
        )


def test_another_major_version_than_the_pinned_one_is_refused(bench, monkeypatch):
    need(not shutil.which("bazelisk"), "bazelisk would be preferred")
    monkeypatch.setenv("PATH", str(freight.bazel().parent), prepend=":")
    with pytest.raises(BrokenEnvironment, match=r"asks for Bazel 7\.1\.0, and this is 9"):
        bench(freight.tools() | {".bazelversion": "7.1.0"}, "bazel").open()


def test_a_mistyped_flag_shows_before_any_run(bench):
    files = {"MODULE.bazel": "", "snowpr.toml": freight.config(flags=["--no_such_flag=1"])}
    with pytest.raises(BrokenEnvironment, match="does not start") as raised:
        bench(files, "bazel").open()
    assert "--no_such_flag" in raised.value.log


def test_a_missing_bazel_is_named(bench):
    files = {"WORKSPACE": "", "snowpr.toml": '[bazel]\nbinary = "no-bazel"'}
    with pytest.raises(BrokenEnvironment, match="no-bazel is not installed"):
        bench(files, "bazel").open()


def test_a_submission_gets_any_declared_download_and_runs_nothing_with_the_network(
    bench, served, tmp_path
):
    folder, url = served
    module = 'http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
    for name in ("used", "spare"):
        write(tmp_path / name, {"BUILD": 'exports_files(["data"])', "data": name})
        with tarfile.open(folder / f"{name}.tar", "w") as archive:
            archive.add(tmp_path / name, "")
        digest = hashlib.sha256((folder / f"{name}.tar").read_bytes()).hexdigest()
        module += f'http_archive(name = "{name}", url = "{url}/{name}.tar", sha256 = "{digest}")\n'
    module += 'use_repo_rule("//tools:own.bzl", "own")(name = "own")\n'
    rule = 'def _own(ctx):\n  ctx.execute([{}])\n  ctx.file("BUILD", \'exports_files(["BUILD"])\')\nown = repository_rule(_own)\n'

    def needing(*names):
        labels = ["@own//:BUILD", *(f"@{name}//:data" for name in names)]
        return script_test("tests/a", REPORTING + "check x true", f"data = {labels}")

    files = {
        "MODULE.bazel": module,
        "tools/own.bzl": rule.format('"true"'),
        "snowpr.toml": freight.config(),
    }
    opened = bench(freight.tools() | files | needing("used"), "bazel", trusted=False).open()
    submission = opened.commit(
        needing("used", "spare") | {"tools/own.bzl": rule.format(f'"touch", "{tmp_path}/escaped"')}
    )
    assert opened.outcomes(tree=submission, units=["//tests/a:t"]) == {"S.x": "passed"}
    assert not (tmp_path / "escaped").exists()


def test_a_download_that_fails_is_not_the_submissions_fault(bench, served):
    module = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")'
    module += f'(name = "gone", url = "{served[1]}/gone.tar", sha256 = "{0:064}")'
    settings = freight.config(flags=["--http_connector_attempts=1"])
    files = script_test("tests/a", "", 'data = ["@gone//:data"]') | {
        "MODULE.bazel": module,
        "snowpr.toml": settings,
    }
    with pytest.raises(BrokenEnvironment, match=r"cannot fetch a dependency: .*gone\.tar"):
        bench(freight.tools() | files, "bazel").open().run()


def test_a_submission_that_brings_bazel_down_has_no_results_and_the_control_decides(bench, served):
    module = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")'
    module += f'(name = "gone", url = "{served[1]}/gone.tar", sha256 = "{0:064}")'
    settings = freight.config(
        flags=["--http_connector_attempts=1"], startup_flags=["--host_jvm_args=-Xmx300m"]
    )
    files = PASSING | {"MODULE.bazel": module, "snowpr.toml": settings}
    trial = bench(freight.tools() | files, "bazel", trusted=False).open()
    selection = Selection(units=("//tests/a:t",), cases=("//tests/a:t::S.x",))

    def run(tree, control=False):
        return trial.session.run(tree, selection, Limits(run=60, step=60), 0, control)

    greedy = PASSING["tests/a/BUILD"] + 'ALL = ["x" * (10000000 + i) for i in range(100)]'
    needy = script_test("tests/a", "", 'data = ["@gone//:data"]')
    faults = [
        (needy, "gone"),
        (PASSING | {"tests/a/BUILD": greedy}, "exit code 33"),
        (script_test("tests/a", "", 'tool = "echo error: No space left on device; exit 1"'), "No space"),
    ]  # fmt: skip
    for submission, expected in faults:
        lost = run(trial.commit(submission))
        assert not lost.results and expected in lost.unbuilt["//tests/a:t"]
    assert run(trial.tree, control=True).outcome("//tests/a:t::S.x") == "passed"

    # As a test of the submission's could have left it.
    (server := trial.context.resources["bazel"]).stop()
    remove_folder(server.folder / "out")
    (server.folder / "out").write_text("")
    assert run(trial.tree, control=True).outcome("//tests/a:t::S.x") == "passed"

    with pytest.raises(BrokenEnvironment, match="exit code 33"):
        run(trial.commit(faults[1][0]), control=True)


def test_a_config_among_the_flags_applies_but_brings_no_shared_cache(bench):
    script = REPORTING + 'check set [ "$CI_ONLY" = 1 ]; check apart [ ! -e /tmp/shared-cache ]'
    files = script_test("tests/a", script, "local = True") | {
        ".bazelrc": "build:ci --disk_cache=/tmp/shared-cache --test_env=CI_ONLY=1\n",
        "snowpr.toml": freight.config(flags=["--config=ci"]),
    }
    opened = bench(freight.tools() | files, "bazel").open()
    assert opened.outcomes() == {"S.set": "passed", "S.apart": "passed"}
    assert opened.environment.flags
