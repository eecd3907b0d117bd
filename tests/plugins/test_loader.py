"""The loader of entry points, with packages that the test puts on the path."""

from typing import Protocol

import pytest

from snowpr import plugins
from snowpr.agents import Harness
from snowpr.agents.baselines import Noop
from snowpr.agents.registry import harness_named
from snowpr.errors import InputError
from snowpr.plugins import PluginFailed, Plugins, blaming_plugins
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from tests.support import write

SOURCE = """
class Good:
    name = "good"
    def greet(self): ...
class Mute:
    name = "bad"
class Raises:
    def __init__(self): raise RuntimeError("no licence\\nserver")
class Exits:
    def __init__(self): raise SystemExit(4)
class LazyFault(Good):
    @property
    def name(self): raise KeyError("preset")
class Faulty(Good):
    def greet(self): raise FileNotFoundError("no cards")
    def exit(self): raise SystemExit(0)
    def generate(self): yield 1 / 0
    def connect(self): return Client()
    def call(self, function): function()
class Client:
    def page(self): return {}["next"]
class Innocent(Good):
    name = "innocent"
"""


class Greeter(Protocol):
    name: str

    def greet(self) -> None: ...


@pytest.fixture
def install(tmp_path, monkeypatch):
    def forget():
        plugins._installed.cache_clear()
        plugins._log_once.cache_clear()

    def install(package, entry_points):
        (info := tmp_path / f"{package}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(entry_points)

    (tmp_path / "greeters.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    forget()
    yield install
    forget()


def greeters():
    return Plugins("snowpr.greeters", "greeter", Greeter)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("absent:Good", "ModuleNotFoundError: No module named 'absent'"),
        ("greeters:Absent", "has no attribute 'Absent'"),
        ("greeters", "'module' object is not callable"),
        ("greeters:Mute", "it is no Greeter, since it lacks greet"),
        ("greeters:Raises", "RuntimeError: no licence server"),
        ("greeters:Exits", "SystemExit: 4"),
        ("greeters:LazyFault", "KeyError: 'preset'"),
        ("greeters:Good", "its `name` is 'good'"),
    ],
)
def test_a_broken_plugin_is_one_warning_and_an_error_when_named(install, caplog, target, cause):
    install("acme", f"[snowpr.greeters]\ngood = greeters:Good\nbad = {target}\n")
    assert [*greeters().all()] == [*greeters().all()] == ["good"]
    (warning,) = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert warning.startswith("The greeter 'bad' of the package acme") and cause in warning
    with pytest.raises(InputError) as raised:
        greeters().named("bad")
    assert str(raised.value) == warning


def test_a_plugin_that_fails_to_answer_is_left_out(install, caplog):
    install("acme", "[snowpr.greeters]\ngood = greeters:Good\n")
    assert greeters().ask_all(lambda greeter: greeter.name) == {"good": "good"}
    assert greeters().ask_all(lambda greeter: greeter.greet("too much")) == {}
    assert "'good' of the package acme cannot be used: TypeError" in caplog.text


@pytest.fixture
def faulty(install, monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    install("acme", "[snowpr.greeters]\ngood = greeters:Faulty\ninnocent = greeters:Innocent\n")
    return greeters().all()["good"]


@pytest.mark.parametrize(
    ("work", "suspects", "cause"),
    [
        (lambda plugin: plugin.greet(), "'good'", "FileNotFoundError: no cards"),
        (lambda plugin: plugin.exit(), "'good'", "SystemExit: 0"),
        (lambda plugin: [*plugin.generate()], "'good'", "ZeroDivisionError: division by zero"),
        (
            lambda plugin: plugin.connect().page(),
            "'good' or greeter 'innocent'",
            "KeyError: 'next'",
        ),
    ],
)
def test_a_fault_in_a_plugins_work_names_it(faulty, caplog, work, suspects, cause):
    with caplog.at_level("INFO"), pytest.raises(PluginFailed) as raised, blaming_plugins():
        work(faulty)
    assert raised.value.message == f"The greeter {suspects} of the package acme raised {cause}."
    assert "Traceback" in caplog.text and "greeters.py" in caplog.text
    assert "greeters.py:" in raised.value.remedy


def test_our_own_bugs_and_messages_stay_as_they_are(faulty):
    with pytest.raises(AttributeError), blaming_plugins():
        harness_named("command").work(None)
    with pytest.raises(InputError, match="There is no greeter"), blaming_plugins():
        faulty.call(lambda: greeters().named("absent"))


def test_each_benchmark_of_a_process_has_its_own_preset(install, tmp_path):
    source = (
        "from snowpr.runners.command import CommandRunner\nOurs = lambda: CommandRunner('ours')"
    )
    write(tmp_path, {"our_runner.py": source})
    install("acme", "[snowpr.runners]\nours = our_runner:Ours\n")
    for language in ("go", "rust"):
        write(tmp_path / language, {"runners/ours/preset.toml": f'languages = ["{language}"]'})
        assert runner_named("ours", DataFiles(tmp_path / language)).languages == (language,)
    with pytest.raises(InputError, match="nor the `customize` folder has"):
        runner_named("ours", DataFiles(tmp_path / "empty"))


def test_only_the_named_plugin_is_loaded(install, caplog):
    install("acme", "[snowpr.greeters]\ngood = greeters:Good\nbad = absent:Good\n")
    group = greeters()
    assert group.names() == ["bad", "good"]
    assert group.named("good") is group.named("good") is not group.create("good")
    assert not caplog.records


def test_a_plugin_cannot_take_the_name_of_a_built_in(install, caplog):
    install("acme", "[snowpr.agents]\nnoop = snowpr.agents.baselines:Reference\n")
    assert isinstance(Plugins("snowpr.agents", "harness", Harness).named("noop"), Noop)
    assert "'noop' of the package acme cannot be used: snowpr has one of that name" in caplog.text


def test_a_package_with_damaged_metadata_does_not_hide_the_others(install, caplog):
    install("acme", "[snowpr.greeters]\ngood = greeters:Good\n")
    install("damaged", "[console_scripts]\nno equals sign\n")
    assert [*greeters().all()] == ["good"]
    assert "the package damaged cannot be read" in caplog.text


def test_an_unknown_name_gets_the_nearest_or_else_the_remedy(install):
    install("acme", "[snowpr.greeters]\ngood = greeters:Good\n")
    with pytest.raises(InputError, match=r"named 'goood'\. Installed: good\. Did you mean good\?"):
        greeters().named("goood", "Wave.")
    with pytest.raises(InputError, match=r"Installed: good\. Wave\."):
        greeters().named("xyz", "Wave.")
