"""How each language's test frameworks spell a case, and what only looks like one."""

import pytest

from tests.languages.test_cases import edits

ADDED = {
    "T.java": {
        "class T { @Test public void a() {} }": ["T.a"],
        "class T { @org.junit.Test(timeout = 1) void a() {} }": ["T.a"],
        "class T { @Nested class N { @ParameterizedTest @ValueSource(ints = 1) void a(int n) {} } }": [
            "T.N.a"
        ],
        "class T { @RepeatedTest(2) void a() {} @TestFactory Stream<X> b() {} @LocaleTest void c() {} }": [
            "T.a",
            "T.b",
            "T.c",
        ],
        "class T extends TestCase { public void testA() {} public void testB(int n) {} void testC() {} }": [
            "T.testA"
        ],
        "@Test class T { public void a() {} @BeforeMethod public void b() {} private void c() {} }": [
            "T.a"
        ],
        "class T { @BeforeTest void a() {} /* @Test */ void b() {} public void testC() {} }": [],
        'class T { String s = """\n@Test void a() {}\n"""; }': [],
    },
    "t.cc": {
        "TEST(S, A) {}\nTEST_F(S,\n  B) { if (x) { y('}'); } }\nTYPED_TEST_P(S, C) {}": [
            "S.A",
            "S.B",
            "S.C",
        ],
        'namespace a { TEST_P(S, A) { f(1\'000, "}"); } }\nTEST(S, B) {}': ["S.A", "S.B"],
        "ABSL_NAMESPACE_BEGIN\nclass EXPORT X final MACRO(1) {\nTEST(S, A) ABSL_NO_SANITIZE {}": [
            "S.A"
        ],
        "TEST(S, A) {\n#if X\n if (a) {\n#else\n if (b) {\n#endif\n }\n}\nTEST(S, B) {}": [
            "S.A",
            "S.B",
        ],
        'TEST_CASE("adds 1.5, twice", "[a]") {}\nTEST_CASE_METHOD(F, "b") {}\nSCENARIO("c") {}': [
            "adds 1.5, twice",
            "F.b",
            "c",
        ],
        '/*\nTEST(S, A) {}\n*/\n// TEST(S, B) {}\nauto s = R"x(\nTEST(S, C) {}\n)x";': [],
        "#define MINE(n) \\\n  TEST(S, n) {}\nFRIEND_TEST(S, A);": [],
    },
    "t.go": {
        "package a\nfunc TestA(t *testing.T) {}\nfunc FuzzB(f *testing.F) {}\nfunc Example() {}": [
            "TestA",
            "FuzzB",
            "Example",
        ],
        "package a\nfunc (s *Suite) TestA() {}": ["Suite.TestA"],
        "package a\nfunc TestMain(m *testing.M) {}\nfunc Testify() {}\nconst s = `\nfunc TestA(t *testing.T) {}\n`": [],
    },
    "t.ts": {
        "describe('a.b', () => { describe.each([1])('c', () => { it(`d`, async () => { <T>x }) }) })": [
            "a.b.c.d"
        ],
        "test.only('a', t => {}); it.each([[1]])('b %i', n => {}); for (const x of y) { test('c', f) }": [
            "a",
            "b %i",
            "c",
        ],
        "rows.forEach(row => { it(row.name, function () {}) })": ["row.name"],
        "// it('a', () => {})\nconst s = `it('b', () => {})`; re.test('c', d); test.todo('e')": [],
    },
    "t.jsx": {"test('a', () => { render(<A b='c' />) })": ["a"]},
    "t.rs": {
        "#[cfg(test)]\nmod tests {\n#[test]\n// why\n#[should_panic]\nfn a() {}\nfn helper() {}\n}": [
            "tests.a"
        ],
        '#[tokio::test(flavor = "x")]\nasync fn a() {}\ncli_test!(b, |x| {});': ["a", "b"],
        '// #[test]\nfn a() {}\nconst S: &str = r#"#[test] fn b() {}"#;': [],
    },
}


@pytest.mark.parametrize(
    ("path", "source", "names"), [(p, s, n) for p, rows in ADDED.items() for s, n in rows.items()]
)
def test_added(path, source, names):
    assert edits({}, {path: source})[0] == names


SOURCES = {
    "T.java": 'class T { @Test void TestOld() { check(1, "x"); } }',
    "t.cc": 'TEST(S, TestOld) { check(1, "x"); }',
    "t.go": 'package a\nfunc TestOld(t *testing.T) { check(1, "x") }',
    "t.js": 'it("TestOld", () => { check(1, "x"); });',
    "t.rs": '#[test]\nfn TestOld() { check(1, "x"); }',
}


@pytest.mark.parametrize(("path", "source"), SOURCES.items())
def test_renamed_moved_reformatted_and_changed(path, source):
    reformatted = source.replace("(1, ", "(\n  1, /* why */\n  ")
    assert edits({path: source}, {f"m/{path}": reformatted.replace("TestOld", "TestNew")}) == (
        [],
        [],
        (),
    )
    assert edits({path: source}, {path: reformatted}) == ([], [], ())
    added, changed, _ = edits({path: source}, {path: source.replace('"x"', '"y"')})
    assert (added, len(changed)) == ([], 1)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (
            "T.java",
            'class T { @ParameterizedTest @CsvSource({"1"}) void a() {} @Test void b() {} }',
        ),
        (
            "T.java",
            'class T { static Object rows() { return of("1"); } @ParameterizedTest @MethodSource("rows") void a() {} @Test void b() {} }',
        ),
        (
            "T.java",
            'class T { @Parameters public static Object d() { return of("1"); } @Test void a() {} }',
        ),
        ("t.cc", 'TEST_P(S, a) {}\nTEST(R, b) {}\nINSTANTIATE_TEST_SUITE_P(All, S, Values("1"));'),
        ("t.cc", 'const char* kRows[] = {"1"};\nTEST(S, a) { f(kRows); }\nTEST(S, b) {}'),
        (
            "t.go",
            'package a\nvar rows = []string{"1"}\nfunc Test_a(t *T) { f(rows) }\nfunc Test_b(t *T) {}',
        ),
        ("t.js", 'const rows = ["1"]; it.each(rows)("a", f); it("b", f)'),
    ],
)
def test_a_row_of_parameters_changes_its_case(path, source):
    added, changed, _ = edits({path: source}, {path: source.replace('"1"', '"1", "2"')})
    assert (added, [name[-1] for name in changed]) == ([], ["a"])


@pytest.mark.parametrize(
    ("path", "frame", "row"),
    [
        ("t.go", "package a\nfunc TestA(t *T) {\n%s\n}", 't.Run("N", func(t *T) {})\n'),
        ("t.go", "package a\nfunc TestA(t *T) { x := []row{\n%s} }", '{in: 1, name: "N"},\n'),
        (
            "t.go",
            "package a\nfunc TestA(t *T) { x := []struct{a, b string}{\n%s} }",
            '{"N", "b"},\n',
        ),
        (
            "t.go",
            "package a\nfunc TestA(t *T) { x := map[string]struct{a int}{\n%s} }",
            '"N": {1},\n',
        ),
        ("t.cc", 'TEST_CASE("TestA") {\n%s}', 'SECTION("N") { f(); }\n'),
    ],
)
def test_subtests_and_table_rows(path, frame, row):
    def source(*names):
        return {path: frame % "".join(row.replace('"N"', f'"{name}"') for name in names)}

    assert edits(source("one"), source("one", "two")) == (["TestA/two"], ["TestA"], ())
    assert edits(source("one"), source("renamed"))[0] == []
