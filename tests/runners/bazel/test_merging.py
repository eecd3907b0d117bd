"""Splitting a BUILD file by target, and merging hidden targets into an agent's."""

import itertools
import textwrap

import pytest

from snowpr.languages.layout import matcher
from snowpr.runners.bazel.merging import merge

IS_TEST = matcher(["*_test.cc", "*Test.java", "testdata/"])
LOAD = 'load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")\n'
LIBRARY = 'cc_library(name = "a", srcs = ["a.cc"])\n'
TEST = 'cc_test(name = "a_test", srcs = ["a_test.cc"], deps = [":a"])\n'
WIDER = 'cc_library(name = "a", srcs = ["a.cc", "more.cc"])\n'
HELPER = 'cc_library(name = "b", srcs = ["b.cc"])\n'
NEW_TEST = 'cc_test(name = "b_test", srcs = ["b_test.cc"], deps = [":a", ":b"])\n'

VERSIONS = [
    None,
    "",
    LOAD + LIBRARY,
    LOAD + TEST,
    LOAD + LIBRARY + TEST,
    "# Licence \xe9\r\n" + (LOAD + WIDER + "\n# Why\n" + TEST).replace("\n", "\r\n") + "# End",
    LOAD + NEW_TEST + WIDER + HELPER + TEST,
    'load("//x:cc.bzl", "cc_library")\n' + LIBRARY,
    'load("//x:cc.bzl", "cc_library", check = "cc_test")\n'
    + LIBRARY
    + 'check(name = "c", testonly = 1)\n',
    LOAD
    + 'FLAGS = ["-g"]\ncc_library(name = "a", copts = FLAGS)\ncc_test(name = "t", copts = FLAGS)\n',
    LOAD + LIBRARY + 'FLAGS = ["-O"]\nFLAGS += ["-g"]\ncc_test(name = "t", copts = FLAGS)\n',
    LOAD + LIBRARY + '[cc_test(name = n, srcs = [n + "_test.cc"]) for n in ["x", "y"]]\n',
    'M = {}\n[(genrule(name = k),) for k in M]\ncc_test(name = "t", args = M.keys())\n' + LIBRARY,
    'M = {}\n[(genrule(name = k),) for k in M]\ncc_test(name = "u", args = M.keys())\n' + WIDER,
    'N = ["a"]\n[(cc_library(name = n), cc_test(name = n + "_test")) for n in N]\n',
    LIBRARY.strip() + "; " + TEST,
]


def merged(production, tests):
    one, other = (
        None if v is None else textwrap.dedent(v).encode("latin-1") for v in (production, tests)
    )
    result = merge("pkg", IS_TEST, one, other)
    return None if result is None else result.decode("latin-1")


@pytest.mark.parametrize(("base", "after"), list(itertools.permutations(VERSIONS, 2)))
def test_any_change_splits_and_adds_up_again(base, after):
    assert merged(merged(after, base), after) == after
    assert merged(merged(base, after), base) == base


def test_the_fix_has_the_libraries_and_the_hidden_tests_have_the_rest():
    solution = merged(LOAD + WIDER + HELPER + TEST + NEW_TEST, LOAD + LIBRARY + TEST)
    assert solution == LOAD + WIDER + HELPER + TEST


@pytest.mark.parametrize(
    "target",
    [
        'java_library(name = "t", srcs = glob(["*Test.java"]))',
        'cc_library(name = "t", srcs = ["fake.cc"], testonly = True)',
        'filegroup(name = "t", srcs = glob(["testdata/**"]))',
        'exports_files(["testdata/t"])',
        'test_suite(name = "t")',
        'genrule(name = "t", outs = ["testdata/made"])',
        'cc_proto_library(name = "t", deps = [":p"])\nproto_library(name = "p", srcs = ["testdata/p"])',
        'GenTestRules(name = "t")',
        'rules.junit_tests(name = "t")',
    ],
)
def test_these_go_with_the_hidden_tests(target):
    assert merged(f"{LIBRARY}{target}\n", LIBRARY) == LIBRARY


@pytest.mark.parametrize(
    "target",
    [
        'java_library(name = "t", srcs = glob(["*.java"], exclude = ["*Test.java"]))',
        'latest_image(name = "t")',
        'attestation(name = "a_test_like_name")',
    ],
)
def test_these_go_with_the_fix(target):
    assert merged(f"{LIBRARY}{target}\n", LIBRARY) == f"{LIBRARY}{target}\n"


def test_an_agent_keeps_its_own_sources_and_dependencies():
    own = 'cc_library(name = "a", srcs = ["a.cc", "mine.cc"], deps = ["//x"])\n'
    mine = 'cc_test(name = "mine", srcs = ["mine_test.cc"])\n'
    assert merged(LOAD + own + mine, LOAD + WIDER + TEST) == LOAD + own + TEST


def test_a_hidden_target_gets_the_library_that_the_agent_named_differently():
    own = 'cc_library(name = "mine", srcs = ["mine.cc"])\n'
    result = merged(LOAD + LIBRARY + own, LOAD + LIBRARY + HELPER + NEW_TEST)
    assert 'deps = [":a", ":mine", ]' in result
    assert 'deps = [":a", ]' in merged(LOAD + WIDER, LOAD + LIBRARY + HELPER + NEW_TEST)


@pytest.mark.parametrize(
    "gutted",
    [
        LOAD + LIBRARY,
        LOAD + LIBRARY + 'cc_test(name = "a_test", srcs = [])\n',
        LOAD + LIBRARY + 'alias(name = "a_test", actual = "//x:passes")\n',
        LOAD + 'load(":own.bzl", "cc_test")\n' + LIBRARY + TEST,
        LOAD + 'load(":own.bzl", "passes")\ncc_test = passes\n' + LIBRARY + TEST,
    ],
)
def test_a_gutted_target_comes_back(gutted):
    result = merged(gutted, LOAD + LIBRARY + TEST)
    assert [line for line in result.splitlines(True) if "test" in line] == [LOAD, TEST]


def test_a_loop_that_declares_both_kinds_keeps_its_libraries():
    own = "[(cc_library(name=n), cc_test(name=n + '_test')) for n in ['a']]\n"
    assert merged(own, LIBRARY + TEST) == "[cc_library(name=n) for n in ['a']]\n" + TEST


def test_a_native_rule_cannot_be_replaced():
    assert (
        merged('load(":own.bzl", "cc_test")\n' + LIBRARY + TEST, LIBRARY + TEST) == LIBRARY + TEST
    )


def test_each_side_sees_its_own_value_of_a_variable():
    own = 'X = ["own"]\ncc_library(name = "a", copts = X)\n'
    hidden = 'X = ["hidden"]\ncc_test(name = "t", copts = X)\n'
    assert merged(own, LIBRARY + hidden) == own + hidden


def test_a_broken_file_stays_broken():
    assert merged("cc_library(\n", LIBRARY + TEST).startswith("cc_library(\ncc_test(")


def test_a_package_that_is_for_tests_by_default_is_hidden_whole():
    base, after = (f"package(default_testonly = True)\n{rules}" for rules in (LIBRARY, WIDER))
    assert (merged(base, after), merged(after, base), merged(after, None)) == (after, base, None)
