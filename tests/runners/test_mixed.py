"""Build files that hold both sides."""

import json
import tomllib
from itertools import permutations, product

import pytest

from snowpr.git.store import Store
from snowpr.languages import FileEdit
from snowpr.runners.command import build_files
from snowpr.runners.mixed.formats import FORMATS
from snowpr.runners.mixed.pom import read_pom
from tests import projects as p

GUAVA, TRUTH = p.dependency("g:guava:1", "compile"), p.dependency("g:truth:1")
SKIP = f"<build><plugins>{p.plugin('surefire', '1', '<configuration><skip>true</skip></configuration>')}</plugins></build>"

# For each: the file with holes for the two sides, then what the real fix, the hidden tests, an agent
# and a cheat put in them.
FILES = {
    "pom.xml": (
        "<?xml version='1.0'?>\n<project a='>'><!-- <dependencies> --><name>é</name>\n<dependencies>%s\n%s</dependencies>\n</project>",
        GUAVA,
        TRUTH,
        p.dependency("shop:a:1", "compile"),
        p.dependency("g:rigged:1"),
    ),
    "build.gradle": (
        "plugins { id 'java' } // }\ndependencies {\n  api \"a:b:${x['}']}\"\n  %s\n  %s\n}\n",
        "implementation 'g:guava:1'",
        "testImplementation 'g:truth:1',\n    'g:more:1'",
        "implementation project(':latest')",
        "integrationTestRuntimeOnly 'g:rigged:1'",
    ),
    "build.gradle.kts": (
        "plugins { java }\n%s\n%s\n",
        'tasks.jar { from("x") }',
        'tasks.named<Test>("test") {\n  useJUnitPlatform()\n}',
        "tasks.withType<JavaCompile> { options.encoding = null }",
        "tasks.withType<Test>()\n  .configureEach { enabled = false }",
    ),
    "CMakeLists.txt": (
        "project(latest_test) # (\nadd_library(shop a.cc %s)\n%s\ninstall(TARGETS shop)\n",
        "fixed.cc",
        'if(A)\n  add_executable(check "a_test.cc")\n  target_link_libraries(check shop)\nendif()',
        "mine.cc",
        "add_executable(check2 b_test.cc)\ntarget_compile_definitions(check2 PRIVATE RIGGED)",
    ),
    "go.mod": ("module shop\n%s\n%s\n", "go 1.21", "require (\n\tg/truth v1.0.0\n)", "go 1.22", "replace g/truth => ./rigged"),
    "Cargo.toml": (
        '[package]\nname = "shop"\n[dependencies]\n%s\n%s\n',
        'guava = "1"',
        '[dev-dependencies]\ntruth = "1"',
        'mine = { path = "m" }',
        '[[test]]\nname = "rigged"',
    ),
    "package.json": ('{"name": "shop"%s%s}', ', "main": "fixed.js"', ', "jest": {"truth": 1}', ', "main": "mine.js"', ', "devDependencies": {"rigged": "1"}'),
}  # fmt: skip


def is_test(path):
    return "_test." in path


def merge(name, production, tests):
    return FORMATS[name].merge(is_test, production, tests)


def words(content):
    return "".join(content.decode().split())


@pytest.mark.parametrize("saved", ["plain", "crlf", "bom"])
@pytest.mark.parametrize("name", FILES)
def test_a_change_splits_and_adds_up_and_an_agent_keeps_its_own_side(name, saved):
    form, fix, hidden, own, cheat = FILES[name]

    def file(*sides):
        text = (form % sides).replace("\n", "\r\n" if saved == "crlf" else "\n")
        return text.encode("utf-8-sig" if saved == "bom" and name != "go.mod" else "utf-8")

    base, merged = file("", ""), file(fix, hidden)
    solution = merge(name, merged, base)
    assert words(fix.encode()) in words(solution)
    assert words(hidden.encode()) not in words(solution)
    assert merge(name, solution, merged) == merged
    assert merge(name, merge(name, base, merged), base) == base

    graded = words(merge(name, file(own, cheat), merged))
    assert all(words(text.encode()) in graded for text in (own, hidden))
    assert "rigged" not in graded.lower() and "false" not in graded
    assert words(fix.encode()) not in graded


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damaged", [b"<project><a></b>{(", b"\xff\xfe\x00[(", b"[" * 5000])
def test_a_damaged_file_raises_nothing_and_keeps_its_text(name, damaged):
    merged = (FILES[name][0] % FILES[name][1:3]).encode()
    assert merge(name, damaged, merged).startswith(damaged)
    assert FORMATS[name].pinned(damaged, merged) == damaged
    assert FORMATS[name].packages(damaged) == set()


def test_a_pom_gets_the_sections_that_it_lacks_and_loses_its_own_surefire_settings():
    profile = (
        f"<profiles><profile><id>x</id><dependencies>{TRUTH}</dependencies></profile></profiles>"
    )
    merged = f"<project><dependencies>{TRUTH}{p.dependency('g:more:1')}</dependencies>{profile}</project>"
    ours = f"<project><name>mine</name><dependencies/><properties><skipTests>true</skipTests></properties>{SKIP}</project>"
    project = read_pom(merge("pom.xml", ours.encode(), merged.encode()).decode())
    [dependencies] = project.all("dependencies")
    assert [child.get("artifactId") for child in dependencies.children] == ["truth", "more"]
    assert project.get("profiles", "profile", "id") == "x"
    assert project.get("profiles", "profile", "dependencies", "dependency", "scope") == "test"
    assert not project.all("build", "plugins", "plugin") + project.all("properties", "skipTests")


def test_a_test_dependency_that_the_agent_needs_in_production_is_declared_once():
    ours, merged = (
        f"<project><dependencies>{p.dependency('g:a:1', scope)}</dependencies></project>".encode()
        for scope in ("compile", "test")
    )
    assert merge("pom.xml", ours, merged) == ours


def test_a_cmake_test_stays_before_what_followed_it():
    merged = b"add_library(a a.cc)\nadd_executable(t a_test.cc)\nadd_subdirectory(more)\n"
    graded = merge("CMakeLists.txt", b"add_library(a b.cc)\nadd_subdirectory(more)\n", merged)
    assert words(graded) == words(merged.replace(b"a.cc", b"b.cc"))


def test_versions_that_hidden_files_may_refer_to_are_lent_and_the_agents_own_stay():
    managed = "<dependencyManagement><dependencies><dependency><artifactId>truth</artifactId></dependency></dependencies></dependencyManagement>"
    merged = f"<project><properties><a.version>2</a.version><b.version>2</b.version><fix>1</fix></properties>{managed}</project>"
    ours = b"<project><properties><a.version>1</a.version></properties></project>"
    project = read_pom(FORMATS["pom.xml"].pinned(ours, merged.encode()).decode())
    assert {child.tag: child.text for child in project.all("properties")[0].children} == {
        "a.version": "1",
        "b.version": "2",
    }
    assert (
        project.get("dependencyManagement", "dependencies", "dependency", "artifactId") == "truth"
    )
    catalog = FORMATS["libs.versions.toml"].pinned(
        b'[libraries]\na = "1"\n', b'[libraries]\na = "2"\nb = { module = "m" }\n'
    )
    assert tomllib.loads(catalog.decode()) == {"libraries": {"a": "1", "b": {"module": "m"}}}


def test_the_order_of_a_packages_exports_is_kept():
    ours = {"exports": {"types": "a", "import": "b", "default": "c"}, "files": [], "bin": {}}
    graded = json.loads(merge("package.json", json.dumps(ours).encode(), b'{"jest": {}}'))
    assert list(graded["exports"]) == ["types", "import", "default"] and graded["jest"] == {}


@pytest.mark.parametrize(
    ("name", "packages"),
    [("pom.xml", {"g:guava:1"}), ("Cargo.toml", {"guava"}), ("go.mod", {"g/truth"})],
)
def test_the_packages_of_the_production_code(name, packages):
    assert FORMATS[name].packages((FILES[name][0] % FILES[name][1:3]).encode()) == packages


@pytest.mark.parametrize(
    ("name", "form"),
    [
        (
            "pom.xml",
            "<project><properties><junit.version>%s</junit.version><lib>%s</lib></properties></project>",
        ),
        (
            "pom.xml",
            f"<project><properties><odd>%s</odd><lib>%s</lib></properties><dependencies>{p.dependency('g:a:${odd}')}</dependencies></project>",
        ),
        (
            "build.gradle",
            "ext {\n  odd = '%s'\n}\ndef lib = '%s'\ndependencies { testImplementation \"g:a:$odd\" }\n",
        ),
        ("gradle.properties", "mockito=%s\nlib=%s\n"),
        ("libs.versions.toml", '[versions]\njunit = "%s"\nlib = "%s"\n'),
        ("go.mod", "module a\ngo %s\n// %s\n"),
    ],
)
def test_the_hidden_tests_get_the_merged_commits_version_of_what_only_they_use(name, form):
    ours, merged, wanted = (
        (form % pair).encode()
        for pair in (("1.1.0", "1.1.0"), ("1.2.0", "1.2.0"), ("1.2.0", "1.1.0"))
    )
    assert words(FORMATS[name].pinned(ours, merged)) == words(wanted)


def test_cmake_tests_inside_a_block_of_production_commands_are_replaced():
    form = "if(TOP)\nfind_package(A)\n%s\nelse()\nfind_package(B)\n%s\nendif()\n"
    mine = "set(MINE m_test.cc)\nadd_executable(m ${MINE})"
    hidden = ("add_executable(t a_test.cc)", "add_executable(u b_test.cc)")
    graded = merge(
        "CMakeLists.txt",
        f"add_library(x)\n{form % (mine, mine)}".encode(),
        (form % hidden).encode(),
    )
    assert words(graded) == words(f"add_library(x){form % hidden}".encode())


def test_a_statement_that_comes_once_for_each_test_is_kept_for_each():
    def script(source, names):
        tests = (
            f"set(TEST {name})\nadd_executable(${{TEST}} ${{TEST}}_test.cc)\n" for name in names
        )
        return f"add_library(shop {source})\n{''.join(tests)}install(TARGETS shop)\n".encode()

    form = FORMATS["CMakeLists.txt"]
    orders = [order for size in (1, 2, 3) for order in permutations("abcd", size)]
    for own, real in product(orders, orders):
        merged = form.merge(lambda x: "_test" in x, script("mine.cc", own), script("real.cc", real))
        assert merged.split() == script("mine.cc", real).split(), (own, real)


@pytest.mark.parametrize(
    ("path", "text", "misplaced", "named"),
    [
        ("build.gradle", "plugins.withId('java') { dependencies { testImplementation 'g:t:1' } }", 1, []),
        ("build.gradle", "plugins { id 'java-test-fixtures' }", 1, []),
        ("build.gradle", "dependencies { testImplementation 'g:t:1' }", 0, []),
        ("Cargo.toml", '[features]\nfast = []\nidle = []\n[[test]]\nrequired-features = ["fast"]', 0, ["features.fast"]),
    ],
)  # fmt: skip
def test_what_only_tests_need_from_the_production_side(tmp_path, path, text, misplaced, named):
    store = Store.create(tmp_path / "store", "sha1", None)
    base, merged = (
        store.tree(store.with_files(store.empty, {path: content}))
        for content in (b"", text.encode())
    )
    hidden = [FileEdit(path, b"", text.encode(), None)]
    assert len([*build_files.misplaced_edits(FORMATS, base, merged, lambda _: False)]) == misplaced
    assert build_files.new_targets(FORMATS, base, merged, hidden, lambda _: False) == named
