from functools import partial
from pathlib import Path

import pytest

from sqengine.kernel import jit
from tests.engine.books import Book


@pytest.fixture(autouse=True)
def kernel(request):
    """Choose the kernel by the file's name, or it would depend on how many bars earlier tests had run."""
    if request.path.parent != Path(__file__).parent:
        yield
        return
    with jit.running(compiled="compiled" in request.path.name):
        yield


@pytest.fixture(params=["long", "short"])
def either_side(request):
    """Open a book for a test that is written long, and run that test again in the mirror."""
    return partial(Book, mirrored=request.param == "short")
