"""Real data and fitted models that many tests share."""

import pytest

from tests import datasets


@pytest.fixture(scope="session")
def pbc():
    return datasets.pbc()


@pytest.fixture(scope="session")
def ames():
    return datasets.ames()
