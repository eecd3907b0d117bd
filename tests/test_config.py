import pytest

from snowpr.config import Config, load_config
from snowpr.errors import InputError


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "snowpr.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "snowpr.toml")


def test_no_file_means_defaults(tmp_path):
    assert load_config(tmp_path / "snowpr.toml") == Config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_editors_save_them(tmp_path, encoding):
    config = load(tmp_path, '[paths]\r\ntests = ["qä/**"]\r\n', encoding)
    assert config.paths.tests == ("qä/**",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[paths]\ntest = ["a"]', r"unknown key `paths\.test`.*`paths\.tests`"),
        ("[sandbx]\nkind = 'none'", "unknown key `sandbx`.*`sandbox`"),
        ("runner = 'pytest'", r"`tests\.runner`"),
        ("[paths]\ntests = 'qa'", r"paths\.tests: it must be a list"),
        ("[tests]\ntimeout = -1", r"tests\.timeout"),
        ("[tests]\npackages = ['a b c']", "not a requirement"),
        ("[paths]\ntests = ['!']", "not a gitignore pattern"),
        ("[bazel]\nwarm_up = ['--foo']", "not a target pattern"),
        ("[services.a]\nstart = ['a', '{prot}']\nready = ['b']", "{prot} is neither {port}"),
        ("[services.a]\nstart = []\nready = ['b']", r"services\.a\.start: it has too few items"),
        ("[services]\nstart = ['a']", "must be a table"),
        ("[tests]\nrunner = 'command'", "needs a `command`"),
        ("[tests]\ncommand = 'make test'", "must write JUnit XML to {report}"),
        ("[tests]\ncommand = \"a '--to={report}'\"", "cannot stand inside single"),
        ("[tests]\ncommand = ['a {report}']", "one item for each word"),
        ("[tests.suites]\npath = 'a'", r"Write it as \[\[tests\.suites]]"),
        ("[[tests.suites]]\npath = '.\\a'\ncommand = 'true'", "in the suite a, `command` must"),
        ("[tests]\ncommand = []", "it must be a command"),
        ("[tests]\ncommand = 'a {report} {file}'", "{file} is no placeholder, but {files} is"),
        ("[tests]\nrunner = 'pytest'\nsetup = 'make'", "pytest takes no"),
        ("[tests]\ncommand = 'a'\nreport = '/tmp/a.xml'", "inside the repository"),
        ("[[tests.suites]]\npath = 'a/../..'", "inside the repository"),
        ("[[tests.suites]]\nrunner = 'go'", r"tests\.suites\.0\.path: field required"),
        ("[[tests.suites]]\npath = 'a'\nruner = 'go'", r"nearest.*suites\.0\.runner"),
        ("[[tests.suites]]\npath = 'a'\n[[tests.suites]]\npath = './a/'", "two suites"),
        ("[agents.a]\nchecklist = 'a.toml'", "belongs above the first"),
        ("\n[paths\n", "not valid TOML.*line 2"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_a_change_gets_the_innermost_suite_that_holds_most_of_its_tests(tmp_path):
    text = """
        tests = { runner = "maven", options = ["-Pci"], env = { A = "1" }, suites = [
            { path = "tools/", runner = "go", env = { B = "2" } },
            { path = "tools/web", command = ["a b", "--to={report}", ""] },
            { path = "slow", options = ["-Pslow"] },
        ] }
    """
    at = load(tmp_path, text).tests.at
    go = at(["tools/a_test.go", "tools/b_test.go", "x/ATest.java"])
    assert (go.runner, go.options, go.env) == ("go", (), {"A": "1", "B": "2"})
    web = at(["tools/web/a.test.js"])
    assert (web.runner, web.path, web.command) == ("command", "tools/web", "'a b' --to={report} ''")
    assert (at(["slow/ATest.java"]).runner, at(["slow/ATest.java"]).options) == (
        "maven",
        ("-Pslow",),
    )
    assert at(["toolset/ATest.java"]).options == ("-Pci",)


def test_only_the_scripts_that_a_command_starts_are_restored(tmp_path):
    command = "A=1 ./run.sh --require src/a.js && python3 ci/b.py src/c.c {report}"
    suite = load(tmp_path, f"[[tests.suites]]\npath = 'x'\ncommand = '{command}'").tests.at(["x/t"])
    assert suite.scripts({"x/run.sh", "x/src/a.js", "x/ci/b.py", "x/src/c.c"}) == [
        "x/run.sh",
        "x/ci/b.py",
    ]
