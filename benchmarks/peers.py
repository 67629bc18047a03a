"""scikit-learn and, where it installs, scikit-learn-intelex, and the comparison of K-means fits."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from benchmarks.harness import Line, fastest_peer
from benchmarks.inputs import inertia

PACKAGES = {"scikit-learn": "sklearn"} | ({"intelex": "sklearnex"} if find_spec("sklearnex") else {})


def estimators(module, name):
    """The class of that name in `fewer` and in each peer."""
    peers = {peer: getattr(import_module(f"{package}.{module}"), name) for peer, package in PACKAGES.items()}
    return {"fewer": getattr(import_module("fewer"), name), **peers}


def inertia_line(name, X, timings, target, allowance=0.001, peer=None):
    """Compare with the fastest peer, where each result is an array of centres."""
    peer = peer or fastest_peer(timings)
    ours, theirs = (
        np.mean([inertia(X, centers) for centers in timings[who].results]) for who in ("fewer", peer)
    )
    excess = ours / theirs - 1
    return Line(
        name,
        timings["fewer"].seconds,
        peer,
        timings[peer].seconds,
        target,
        f"inertia {excess:+.2%}",
        excess <= allowance,
    )
