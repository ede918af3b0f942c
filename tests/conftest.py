"""Real data and fitted models that many tests share."""

import tracemalloc

import pytest

from tests import datasets


@pytest.fixture(scope="session")
def pbc():
    return datasets.pbc()


@pytest.fixture(scope="session")
def ames():
    return datasets.ames()


@pytest.fixture
def peak_bytes():
    """The most memory that Python and NumPy take during a call."""

    def measure(call):
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return measure
