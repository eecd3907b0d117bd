from pathlib import Path

import answers
import pytest


@pytest.fixture(scope="session")
def found():
    given = {Path(name).stem: {x.lower() for x in own} for name, own in answers.read().items()}
    return [(f"{name}/{one}", 1) for name, own in given.items() for one in own]


@pytest.fixture(scope="session")
def total(found):
    return sum(figure for _, figure in found)
