"""The default K-means fit on a GPU, against 25 iterations of flash-kmeans."""

from importlib.util import find_spec
from statistics import geometric_mean, mean

import fewer
from benchmarks.harness import Line, Skip, race, wanted

# Rows, columns, k.
SHAPES = [(10**7, 8, 100), (10**6, 43, 256), (10**6, 128, 1024), (10**6, 768, 1024), (10**6, 128, 8192)]
PEER, PEER_ITERATIONS = "flash-kmeans", 25


def run():
    if missing := [name for name in ("torch", "triton", "flash_kmeans") if not find_spec(name)]:
        raise Skip(f"it needs {', '.join(missing)} and an NVIDIA GPU: use `make bench-gpu`")
    import torch

    if not torch.cuda.is_available():
        raise Skip("PyTorch finds no GPU")
    lines = []
    for n_rows, n_columns, k in SHAPES:
        if wanted(name := f"K-means, {torch.cuda.get_device_name()}, {n_rows:,} × {n_columns}, k={k}"):
            lines.append(compare(name, blobs(n_rows, n_columns, k, "cuda"), k))
            yield lines[-1]
    if len(lines) == len(SHAPES):  # the target is for the shapes together
        ours, theirs = zip(*((line.seconds, line.peer_seconds) for line in lines), strict=True)
        yield Line(
            "K-means on the GPU, geometric mean", geometric_mean(ours), PEER, geometric_mean(theirs), 2
        )


def blobs(n_rows, n_columns, k, device):
    import torch

    torch.manual_seed(0)
    centers = torch.randn(k, n_columns, device=device)
    return torch.randn(n_rows, n_columns, device=device).add_(centers[torch.randint(k, (n_rows,))])


def compare(name, X, k):
    import torch
    from flash_kmeans import batch_kmeans_Euclid

    # Both end with their centres on the host, which waits for the GPU.
    def ours(seed):
        return fewer.KMeans(k, random_state=seed).fit(X).cluster_centers_

    def theirs(seed):
        torch.manual_seed(seed)
        return batch_kmeans_Euclid(X[None], k, max_iters=PEER_ITERATIONS, tol=0.0)[1][0].cpu().numpy()

    timings = race({"fewer": ours, PEER: theirs})
    own, peer = (mean(inertia(X, centers) for centers in timing.results) for timing in timings.values())
    seconds = timings["fewer"].seconds, PEER, timings[PEER].seconds
    return Line(name, *seconds, 0, f"inertia {own / peer - 1:+.2%}", own <= peer)


def inertia(X, centers):
    """On all rows, in float64, by neither contender's code."""
    import torch

    centers = torch.tensor(centers, dtype=torch.float64, device=X.device)
    blocks = X.split(2**26 // max(centers.shape))
    return sum(torch.cdist(block.double(), centers).amin(dim=1).square().sum().item() for block in blocks)
