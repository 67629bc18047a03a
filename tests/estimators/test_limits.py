import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import fewer
from fewer import limits

WIDE = np.random.default_rng(0).standard_normal((60, 20_000))
NARROW = WIDE[:, :50]


def endless(rows):
    """A thousand million rows that take no memory."""
    return np.broadcast_to(rows[0], (10**9, rows.shape[1]))


REQUESTS = {
    "scores": lambda: fewer.PCA(40).fit(NARROW).transform(endless(NARROW)),
    "sparse scores": lambda: fewer.PCA(50).fit(NARROW).transform(sparse.csr_array((3 * 10**6, 50))),
    "rebuilt rows": lambda: fewer.PCA(2).fit(WIDE).inverse_transform(np.zeros((10**5, 2))),
    "explained rows": lambda: fewer.PCA(40).fit(NARROW).explain_rows(endless(NARROW)),
    "covariance": lambda: fewer.PCA(2).fit(WIDE).get_covariance(),
    "batches": lambda: fewer.PCA(2).partial_fit(WIDE),
    "distances": lambda: fewer.KMeans(8).fit(NARROW).transform(endless(NARROW)),
    "labels": lambda: fewer.KMeans(8).fit(NARROW).predict(endless(NARROW)),
    "directions": lambda: fewer.KMeans(8, metric="cosine").fit(endless(NARROW)),
    "centres": lambda: fewer.KMeans(1000).fit(sparse.eye_array(10**5, format="csr")),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_past_the_memory_is_refused_before_it_takes_any(name, monkeypatch):
    monkeypatch.setattr(limits, "memory_bytes", lambda: 10**9)
    tracemalloc.start()
    try:
        with pytest.raises(
            fewer.InputError, match=r"would need [\d,.]+ GB of memory, and this machine has 1.0"
        ):
            REQUESTS[name]()
        assert tracemalloc.get_traced_memory()[1] < 2e8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("quota", "is_bound"), [("max\n", False), ("500000000\n", True)])
def test_a_containers_quota_counts(quota, is_bound, tmp_path, monkeypatch):
    (file := tmp_path / "memory.max").write_text(quota)
    monkeypatch.setattr(limits, "QUOTA_FILE", file)
    assert (limits.memory_bytes.__wrapped__() == 5e8) == is_bound
