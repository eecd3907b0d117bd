import answers
import pytest


@pytest.fixture(scope="session")
def found():
    return [(name, float(dollars)) for name, dollars in answers.read()["accounts"].items()]


@pytest.fixture(scope="session")
def total():
    return float(answers.read()["total"])
