"""The classic MNIST study: how many components to keep, and what they do to three classifiers.

    python examples/mnist.py [FILE]

FILE is MNIST as .npz, .mat, or CSV with the label first. Without one, it is fetched from OpenML.
"""

import sys

import numpy as np

import fewer


def load(path=None):
    if path is None:
        from sklearn.datasets import fetch_openml

        X, y = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False, parser="liac-arff")
    else:
        table = fewer.read(path, label=0 if ".csv" in path.lower() else None)
        X, y = table.X, table.y
    return X.astype(np.uint8), y


def show(trial):
    print(
        f"  {trial.method:20} {trial.representation:29} train {trial.train_accuracy:.3f}"
        f"  test {trial.test_accuracy:.3f} {trial.seconds:5.1f} s {trial.bytes / 1e6:5.1f} MB"
        f"  {trial.verdict}"
    )


def main(path=None):
    X, y = load(path)
    random = np.random.default_rng(0)

    print("Components to keep, on a random 80% of the rows")
    train = X[random.permutation(len(X))[: len(X) * 4 // 5]]
    for scale in (False, True):
        counts = {
            rule: fewer.PCA(rule, scale=scale).fit(train).n_components_ for rule in (0.75, 0.8, "elbow")
        }
        print(f"  {'standardised' if scale else 'raw'} pixels: {counts}")

    print("A forest and an SVM")
    for scale, components in [(True, [0.75]), (False, [0.75, 0.8])]:
        study = fewer.compare(
            X, y, classifiers=["forest", "svm"], components=components, scale=scale, on_result=show
        )
    print(study.recommendation)

    print("Overfitting: logistic regression on 20,000 rows")
    some = random.permutation(len(X))[:20_000]
    loose_and_tight = {"logistic": {"C": [100, 1e-4]}}
    fewer.compare(X[some], y[some], classifiers=loose_and_tight, components=[126], test=0.25, on_result=show)


if __name__ == "__main__":
    main(*sys.argv[1:])
