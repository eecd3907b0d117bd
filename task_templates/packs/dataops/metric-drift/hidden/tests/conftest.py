import answers
import pytest


@pytest.fixture(scope="session")
def found():
    return [(name, float(gap)) for name, gap in answers.read().items()]


@pytest.fixture(scope="session")
def total(found):
    return sum(figure for _, figure in found)
