"""Calls each `test_` function of some files, and writes JUnit XML."""

import runpy
import sys
from xml.etree import ElementTree

report, *paths = sys.argv[1:]
sys.path.insert(0, "src")
suite = ElementTree.Element("testsuite")
for path in paths:
    for name, function in runpy.run_path(path).items():
        if name.startswith("test_"):
            case = ElementTree.SubElement(suite, "testcase", file=path, name=name)
            try:
                function()
            except Exception as error:
                ElementTree.SubElement(case, "failure", message=repr(error))
ElementTree.ElementTree(suite).write(report)
