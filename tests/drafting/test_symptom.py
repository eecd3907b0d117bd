"""The example that a description takes from a new case, in each language."""

from textwrap import dedent, indent

import pytest

from snowpr.checks import TEXT_CHECKS
from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.context import TextCheckContext
from snowpr.drafting.symptom import symptoms
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.examples import all_checked
from snowpr.records.suite import Case, Cases, Symptom
from tests.checks.test_thin import FULL, SETTINGS, TITLE
from tests.languages.samples import LANGUAGES

FIX = 'def money(c):\n    return f"(${-c / 100:.2f})" if c < 0 else f"${c / 100:.2f}"\n'


def prepared(path, test, variant="", message="", old=""):
    """Returns the cases that a test file adds, each failing with `message`, and their analysis."""
    language = LANGUAGES[path[path.rindex(".") :]]
    file = FileEdit(path, dedent(old).encode(), dedent(test).lstrip("\n").encode(), language)
    sources = case_edits([file]).touched
    new = tuple(Case(id=f"{name}{variant}", unit=path, source=name) for name in sources)
    failures = tuple(Symptom(id=case.id, message=message) for case in new)
    fix = FileEdit("shop/money.py", b"def money(c): pass\n", FIX.encode(), LANGUAGES[".py"])
    return Cases(new=new, symptoms=failures), FixAnalysis([fix], [file], sources)


SAMPLES = {
    "pytest": (
        "tests/test_money.py",
        '''
        from shop.money import money, unused

        def test_refund_display():
            """Made with abs()."""
            assert money(150) == "$1.50"
            assert money(-150) == "($1.50)"  # See WEB-301.
            assert money(-1) == "($0.01)"
        ''',
        "",
        "AssertionError: assert '$-1.50' == '($1.50)'\n  Use -v to get more diff\ntest_money.py:6",
        'from shop.money import money\n\nassert money(-150) == "($1.50)"',
        "AssertionError: assert '$-1.50' == '($1.50)'",
    ),
    "parametrize": (
        "tests/test_money.py",
        """
        ROWS = [(150, "$1.50"), pytest.param(-150, "($1.50)", id="refund")]

        @pytest.fixture
        def till():
            return Till()

        @pytest.mark.parametrize("wide", [True, False])
        @pytest.mark.parametrize(("cents", "text"), ROWS)
        def test_refund_display(till, cents, text, wide):
            assert till.money(cents, wide) == text
        """,
        "[refund-False]",
        "assert <Till object at 0x7f00aa> == 1",
        "@pytest.fixture\ndef till():\n    return Till()\n\n"
        'wide = False\ncents = -150\ntext = "($1.50)"\nassert till.money(cents, wide) == text',
        "assert <Till object at …> == 1",
    ),
    "unittest": (
        "tests/test_money.py",
        """
        class MoneyTest(unittest.TestCase):
            def setUp(self):
                self.till = Till("USD")
                self.unused = 1

            def test_refund_display(self):
                self.assertTrue(self.till.refund(150))
                for unit, text in [("$", "($1.50)"), ("c", "(150c)")]:
                    with self.subTest(unit):
                        self.assertEqual(self.till.total(unit), text)
        """,
        "",
        "AssertionError: '-150c' != '(150c)'\ntest_money.py:10",
        'self.till = Till("USD")\nself.assertTrue(self.till.refund(150))\n'
        'unit, text = ("c", "(150c)")\nself.assertEqual(self.till.total(unit), text)',
        "AssertionError: '-150c' != '(150c)'",
    ),
    "go": (
        "money_test.go",
        """
        package shop
        func TestRefundDisplay(t *testing.T) {
            t.Parallel()
            tests := []struct {
                name, want string
                cents, got int
                wide       bool
            }{
                {"a sale", "$1.50", 150, true},
                {name: "a refund", cents: -150, want: "($1.50)"},
            }
            for _, tc := range tests {
                t.Run(tc.name, func(t *testing.T) {
                    if got := Money(tc.cents, tc.wide); got != tc.want {
                        t.Errorf("got %q", got)
                    }
                })
            }
        }
        """,
        "/a_refund",
        '=== RUN   TestRefundDisplay/a_refund\n    money_test.go:15: got "$-1.50"\n--- FAIL: x (0s)',
        'tc.want = "($1.50)"\ntc.cents = -150\ntc.wide = false\n'
        'if got := Money(tc.cents, tc.wide); got != tc.want {\n    t.Errorf("got %q", got)\n}',
        'got "$-1.50"',
    ),
    "junit": (
        "src/test/java/MoneyTest.java",
        """
        class MoneyTest {
          @BeforeEach void start() { till = new Till(); }
          @ParameterizedTest @CsvSource({"150, $1.50", "-150, ($1.50)"})
          void showsRefunds(int cents, String text) {
            String shown = till.money(cents);
            assertEquals(text, shown);
          }
        }
        """,
        "(int, String)[2]",
        "expected: <($1.50)> but was: <$-1.50>\n"
        "AssertionFailedError: expected: <($1.50)> but was: <$-1.50>\n\tat X.y(MoneyTest.java:6)",
        'till = new Till();\nvar cents = -150;\nvar text = "($1.50)";\n'
        "String shown = till.money(cents);\nassertEquals(text, shown);",
        "AssertionFailedError: expected: <($1.50)> but was: <$-1.50>",
    ),
    "jest": (
        "money.test.js",
        """
        describe("money", () => {
          it.each([[150, "$1.50"], [-150, "($1.50)"]])("shows %i as %s", (cents, text) => {
            expect(money(cents)).toBe(text);
          });
        });
        """,
        " shows -150 as ($1.50)",
        'Error: toBe\n\nExpected: \x1b[32m"($1.50)"\x1b[39m\nReceived: "$-1.50"\n    at /a/money.test.js:3:9',
        'const cents = -150;\nconst text = "($1.50)";\nexpect(money(cents)).toBe(text);',
        'Error: toBe\nExpected: "($1.50)"\nReceived: "$-1.50"',
    ),
    "node": (
        "money.test.js",
        'test("shows refunds", () => assert.equal(money(-150), "($1.50)"));',
        "",
        "Not equal:+ a- b\n\n[Error [ERR_TEST_FAILURE]: Not equal:\n+ a\n- b] {\n  code: 1\n}",
        'assert.equal(money(-150), "($1.50)")',
        "Not equal:\n+ a\n- b",
    ),
    "inline rust": (
        "src/lib.rs",
        """
        pub fn money(cents: i32) -> String { todo!() }
        #[cfg(test)]
        mod tests {
            #[test]
            fn shows_refunds() {
                assert_eq!(money(2), "$2");
                assert_eq!(money(-2), "($2)");
            }
        }
        """,
        "",
        "thread 'tests::shows_refunds' (5) panicked at src/lib.rs:6:9:\nright: \"($2)\"",
        'assert_eq!(money(-2), "($2)");',
        'right: "($2)"',
    ),
    "rust": (
        "tests/money.rs",
        """
        #[rstest]
        #[case(150, "$1.50")]
        #[case(-150, "($1.50)")]
        fn shows_refunds(#[case] cents: i64, #[case] text: &str) {
            let mut till = Till::new();
            till.add(cents);
            assert_eq!(till.total(), text);
        }
        """,
        "::case_2",
        "thread 'shows_refunds::case_2' panicked at tests/money.rs:7:5:\nassertion failed\n"
        '  left: "$-1.50"\nnote: run with `RUST_BACKTRACE=1`',
        'let cents = -150;\nlet text = "($1.50)";\nlet mut till = Till::new();\ntill.add(cents);\n'
        "assert_eq!(till.total(), text);",
        'assertion failed\n  left: "$-1.50"',
    ),
    "googletest": (
        "money_test.cc",
        """
        #include "money.h"

        TEST_P(MoneyTest, ShowsRefunds) {
          EXPECT_EQ(Money(150), "$1.50");
          EXPECT_EQ(Money(GetParam())[0], '(');
        }
        INSTANTIATE_TEST_SUITE_P(All, MoneyTest, testing::Values(-1, -150));
        """,
        "/1",
        "money_test.cc:5 Value of: x Which is: '$'\nmoney_test.cc:5\nValue of: x\n  Which is: '$'",
        "auto param = -150;\nEXPECT_EQ(Money(param)[0], '(');",
        "Value of: x\n  Which is: '$'",
    ),
}


@pytest.mark.parametrize("framework", SAMPLES)
def test_the_failing_assertion_with_its_set_up_and_what_it_gave(framework):
    *given, code, today = SAMPLES[framework]
    [symptom] = symptoms(*prepared(*given), TITLE)
    assert (symptom.code, symptom.today) == (code, today)


def shown(test, description=TITLE, **options):
    return [one.code for one in symptoms(*prepared("test_money.py", test, **options), description)]


def test_the_case_that_shows_the_most_in_the_fewest_lines_is_chosen():
    test = """
        def test_runs(): assert money(-1)
        def test_mocked(m): m.patch("x"); assert money(-2) == "($0.02)"
        def test_long():
            till = Till()
            till.add(-3)
            assert till.total() == "($0.03)"
        def test_short(): assert money(-4) == "($0.04)"
    """
    assert shown(test) == ['assert money(-4) == "($0.04)"']


def test_a_helper_may_assert_for_the_case():
    old = "def shows(cents, text):\n    assert money(cents) == text\n"
    assert shown(f'{old}def test_refund(): shows(-1, "($0.01)")', old=old) == [
        'shows(-1, "($0.01)")'
    ]


@pytest.mark.parametrize(
    "steps",
    [
        ["def shown(text):\n    assert text == '($0.01)'\n", "printer.watch(shown)", "refund(1)"],
        ["assert refund(1)", "text = printer.read()", "assert text == '($0.01)'"],
    ],
    ids=["callback", "effect"],
)
def test_the_call_stays_wherever_it_stands(steps):
    code = "\n".join(steps)
    assert shown(f"def test_refund():\n{indent(code, '    ')}") == [code]


def test_a_full_text_gets_an_example_only_for_a_format_that_it_does_not_give():
    full = FULL + " ".join(f"word{number}" for number in range(40))
    formatted = 'def test_refund(): assert money(-150) == "($1.50)"'
    assert shown(formatted, full)
    assert not shown(formatted, f"{full} It reads `($1.50)`.")
    assert not shown("def test_refund(): assert money(-150) != money(150)", full)


@pytest.mark.parametrize(
    "test",
    [
        "def test_refund(): assert money(-1, __name__) == 'test_refund'",
        "def test_refund(): assert money(-1, 'test_money')",
        "@pytest.mark.parametrize('cents', amounts())\ndef test_refund(cents): assert money(cents)",
        "def test_refund(): money(-1)",
    ],
)
def test_no_example_names_its_case_or_has_a_value_missing(test):
    assert shown(test) == []


@pytest.mark.parametrize(
    ("more", "is_all"),
    [
        ("", True),
        ("; assert money(-1) == '($0.01)'", False),
        ("\ndef test_zero(): money(0)", False),
    ],
)
def test_an_example_that_is_all_that_the_cases_check_is_warned_of(more, is_all):
    test = f"def test_refund(): assert money(7); assert money(-150) == '($1.50)'{more}"
    cases, analysis = prepared("test_money.py", test, message="'$-1.50' == '($1.50)'")
    [symptom] = symptoms(cases, analysis, TITLE)
    demands = analysis.demands(()).replace(checked=all_checked(analysis.tests, cases))
    text = TextCheckContext(f"{TITLE}\n```python\n{symptom.code}\n```\n", demands, SETTINGS)
    warnings = TEXT_CHECKS["states-wording"](text).warnings
    assert any("hard-codes" in warning for warning in warnings) == is_all
