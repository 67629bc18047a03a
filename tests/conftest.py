import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data. A test that asks for it is skipped where it is absent."""
    folder = Path(os.environ.get("FEWER_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}: set FEWER_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def serial_references():
    """The tests' own LAPACK calls crawl when their threads meet a busy machine."""
    import scipy.linalg  # noqa: F401 (so that its BLAS is found too)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
