"""The classic MNIST study: a forest and an SVM on raw pixels, and on three sets of components."""

import multiprocessing
import time
from importlib import import_module

import numpy as np
from sklearn.preprocessing import StandardScaler

import fewer
from benchmarks.cases.classifiers import PEERS, classifier, mnist
from benchmarks.harness import Line, wanted

# The published test accuracies of the forest and the SVM, by scaling and components.
EXPECTED = {(True, 120): (0.945, 0.969), (False, 43): (0.955, 0.982), (False, 33): (0.953, 0.980)}
TARGETS = {"scikit-learn": 10, "intelex": 3}
PEER_LIMIT = 200  # seconds


def study(library, X, y, test_X, test_y):
    """The same script for every library. Returns the greatest distance from a published accuracy."""
    PCA = fewer.PCA if library == "fewer" else import_module(f"{library}.decomposition").PCA
    errors = []
    for scaled, count in [*EXPECTED, (False, None)]:
        train, test = X, test_X
        for step in [StandardScaler()] * scaled + [PCA(count)] * bool(count):
            train, test = step.fit_transform(train), step.transform(test)
        scores = [classifier(library, kind).fit(train, y).score(test, test_y) for kind in ("forest", "SVM")]
        errors += [*np.abs(np.subtract(scores, EXPECTED[scaled, count]))] if count else []
    return max(errors)


def timed(library, started=None, finished=None):
    data = mnist()
    study(library, *(part[:1500] for part in data))
    if started:
        started.set()
    start = time.perf_counter()
    error = study(library, *data)
    if finished:
        finished.set()
    return time.perf_counter() - start, error


def peer_seconds(library):
    """The peer's time in a process of its own, or the limit if it had to be stopped."""
    context = multiprocessing.get_context("spawn")
    started, finished = context.Event(), context.Event()
    process = context.Process(target=timed, args=(library, started, finished))
    process.start()
    started.wait(PEER_LIMIT)
    start = time.perf_counter()
    process.join(PEER_LIMIT)
    seconds, stopped = time.perf_counter() - start, process.is_alive()
    process.kill()
    if not (stopped or finished.is_set()):
        raise RuntimeError(f"The study failed on {library}.")
    return seconds, stopped


def run():
    for peer, library in PEERS.items():
        if wanted(name := f"MNIST study against {peer}"):
            (seconds, error), (theirs, stopped) = timed("fewer"), peer_seconds(library)
            quality = (
                f"within {error:.4f} of the published accuracies"
                + "; peer stopped, so a lower bound" * stopped
            )
            yield Line(name, seconds, peer, theirs, TARGETS[peer], quality, error <= 0.01)
