import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, precision_score, recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

import fewer
from fewer.study import methods

IRIS_X, IRIS_Y = load_iris(return_X_y=True)
QUICK = {"logistic": {"C": 1}}


def planted(n_rows, deciding_spread, seed=0):
    """Two wide directions, six narrow ones, and one of this spread that sets the class, all turned."""
    random = np.random.default_rng(seed)
    axes = random.normal(size=(n_rows, 9))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(9, 9))).Q
    y = axes[:, 0] + 0.2 * random.normal(size=n_rows) > 0
    return axes * [deciding_spread, 10, 10, *[0.3] * 6] @ turn, np.where(y, "yes", "no")


def test_recommends_the_smallest_that_loses_nothing():
    study = fewer.compare(*planted(12_000, 5), classifiers="logistic", components=[2, 3, 6])
    verdicts = {trial.n_components: trial.verdict for trial in study.results}
    assert verdicts[None] == "baseline" and verdicts[2] == "worse"
    assert {verdicts[3], verdicts[6]} <= {"as good", "better"}
    assert study.choice.n_components == study.recommended["pca"].n_components_ == 3
    assert study.recommendation.startswith("Use logistic on 3 components:")


@pytest.mark.parametrize("n_rows", [400, 3000], ids=["scikit-learn", "ours"])
def test_a_label_in_a_direction_that_pca_drops_is_worse(n_rows):
    study = fewer.compare(*planted(n_rows, 0.05), classifiers="logistic", components=[0.95])
    raw, reduced = study.results
    assert raw.test_accuracy > 0.85 and reduced.verdict == "worse"
    assert study.choice is raw


@pytest.mark.parametrize("n_rows", [1000, 52_000], ids=["cross-validation", "holdout"])
def test_test_rows_influence_nothing(n_rows):
    X, y = planted(n_rows, 5)
    X[::7, 2] = np.nan
    options = {"classifiers": "logistic", "components": [0.99], "scale": "both", "margin": 0.05}
    first = fewer.compare(X, y, **options)
    X[first.test_rows] = np.random.default_rng(1).normal(50, 30, (first.n_test, 9))
    second = fewer.compare(X, y, **options)
    assert first.recommendation == second.recommendation
    np.testing.assert_array_equal(first.recommended["pca"].components_, second.recommended["pca"].components_)
    np.testing.assert_array_equal(first.recommended.predict_proba(X), second.recommended.predict_proba(X))
    for before, after in zip(first.results, second.results, strict=True):
        assert (before.tuned, before.validation_accuracy) == (after.tuned, after.validation_accuracy)
        assert after.test_accuracy < 0.6 < before.test_accuracy


def test_the_labels_of_given_test_rows_influence_nothing():
    (X, y), (test_X, test_y) = planted(1000, 5), planted(300, 5, seed=1)
    first, second = (
        fewer.compare(X, y, classifiers="logistic", test=(test_X, labels))
        for labels in (test_y, test_y[::-1])
    )
    assert (first.n_train, first.n_test) == (1000, 300)
    assert first.recommendation == second.recommendation
    np.testing.assert_array_equal(first.recommended.predict_proba(X), second.recommended.predict_proba(X))


def test_shuffled_labels_score_at_chance():
    X, y = planted(2500, 5)
    classifiers = {"logistic": {}, "svm": {}, "forest": {"n_estimators": 20}}
    study = fewer.compare(X, np.random.default_rng(0).permutation(y), classifiers=classifiers, components=[3])
    for trial in study.results:
        assert trial.test_accuracy == pytest.approx(0.5, abs=0.07)
        assert trial.validation_accuracy == pytest.approx(0.5, abs=0.04)
    assert study.results[-1].train_accuracy > 0.95
    assert any("commonest class" in note for note in study.notes)


def test_groups_stop_a_leak():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 8)
    X, y = random.normal(size=(100, 5))[groups] + 0.01 * random.normal(size=(800, 5)), groups % 2
    options = {"classifiers": KNeighborsClassifier(1), "components": []}
    assert fewer.compare(X, y, **options).choice.test_accuracy > 0.99
    kept = fewer.compare(X, y, groups=groups, **options).choice
    assert max(kept.test_accuracy, kept.validation_accuracy) < 0.75


def test_the_figures_are_those_of_the_pipeline():
    X, y = planted(2000, 5)
    X, y = X.astype(np.float32), np.where((y == "yes") & (X[:, 0] > 5), "some", y)
    study = fewer.compare(X, y, classifiers="svm", components=[3], margin=0.1)
    assert isinstance(study.recommended, Pipeline)
    truth, predicted = y[study.test_rows], study.recommended.predict(X[study.test_rows])
    assert study.choice.test_accuracy == np.mean(predicted == truth)
    assert study.choice.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, predicted))
    np.testing.assert_array_equal(study.confusion, confusion_matrix(truth, predicted))
    np.testing.assert_allclose(study.recall, recall_score(truth, predicted, average=None))
    np.testing.assert_allclose(study.precision, precision_score(truth, predicted, average=None))
    assert [trial.bytes for trial in study.results] == [
        study.n_train * 9 * 4,
        (study.n_train + 9) * 3 * 4 + 9 * 8,
    ]


def test_iris_is_too_small_to_show_anything_as_good():
    study = fewer.compare(
        IRIS_X, IRIS_Y, classifiers={"logistic": {}, "svm": {}, "forest": {"n_estimators": 10}}
    )
    assert {trial.verdict for trial in study.results} <= {"baseline", "inconclusive", "worse"}
    assert study.choice.n_components is None
    assert type(study.recommended[-1]).__module__.startswith("sklearn.")
    assert any("30 test rows" in note for note in study.notes)


def test_lists_of_values_and_a_fit_that_does_not_converge():
    study = fewer.compare(
        *planted(900, 5), classifiers={"logistic": {"C": [100, 1e-4], "max_iter": 1}}, components=["kaiser"]
    )
    assert [trial.method for trial in study.results[::2]] == [
        "logistic (C=100, max_iter=1)",
        "logistic (C=0.0001, max_iter=1)",
    ]
    assert not study.results[0].converged
    assert any(note.startswith("Did not converge") for note in study.notes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [150, 900], ids=["scikit-learn's", "ours"])
def test_a_penalty_is_given_as_c_or_alpha_at_any_size(n_rows):
    weights = []
    for setting in ({"C": 0.01, "penalty": "l2"}, {"alpha": 100}, {"alpha": 1}):
        study = fewer.compare(*planted(n_rows, 5), classifiers={"logistic": setting}, components=[1])
        assert not study.results[0].tuned
        weights.append(study.recommended[-1].coef_)
    np.testing.assert_allclose(weights[0], weights[1])
    assert np.linalg.norm(weights[2]) > 1.2 * np.linalg.norm(weights[1])


def test_frames_blanks_and_rare_classes():
    frame = pd.DataFrame(IRIS_X, columns=list("abcd"))
    frame.loc[::9, "b"] = np.nan
    labels = pd.Series(np.array(["x", "y", "z"])[IRIS_Y], dtype="string")
    labels[0], labels[1] = "lone", pd.NA
    study = fewer.compare(frame, labels, classifiers=QUICK)
    assert study.n_train + study.n_test == 149
    assert np.isnan(study.recall[0]) and study.classes[0] == "lone"
    assert all(any(word in note for note in study.notes) for word in ("no label", "lone", "unbalanced"))
    assert study.recommended.predict(frame[45:46]).tolist() == ["x"]
    with pytest.raises(ValueError, match="feature names"):
        study.recommended.predict(frame[list("bacd")])


def test_ctrl_c_and_the_budget_keep_what_is_finished():
    def interrupt(trial):
        if trial.n_components:
            raise KeyboardInterrupt

    study = fewer.compare(IRIS_X, IRIS_Y, classifiers=QUICK, components=[3, 2], on_result=interrupt)
    assert study.interrupted and len(study.results) == 2
    study = fewer.compare(IRIS_X, IRIS_Y, classifiers=QUICK, components=[3, 2], time_budget=1e-9)
    assert "The time budget ended the study after 1 of its 3 trials." in study.notes


def test_a_fit_that_could_take_hours_is_sampled_after_a_warning(monkeypatch):
    monkeypatch.setitem(methods.MOST_ROWS, "svm", 300)
    with pytest.warns(UserWarning, match="svm is fitted on a sample of 300 of the 80. rows"):
        study = fewer.compare(*planted(1000, 5), classifiers="svm", components=[])
    assert study.choice.rows_fitted == pytest.approx(300, abs=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": IRIS_X[:, 0]}, "continuous"),
        ({"y": np.arange(150)}, "an ID"),
        ({"y": [f"n{row}" for row in range(150)]}, "names or free text"),
        ({"y": ["a"] * 150}, "only one class, 'a'"),
        ({"y": ["a"] * 149 + ["b"]}, "too few rows"),
        ({"y": IRIS_Y[1:]}, "each of 150 rows"),
        (
            {"X": np.column_stack([IRIS_X, np.where(np.arange(150) % 9, 7 - 2.5 * IRIS_Y, np.nan)])},
            "'4' is a copy",
        ),
        ({"X": IRIS_X * np.inf}, "infinity"),
        ({"groups": IRIS_Y}, "No rows are left to test on"),
        ({"classifiers": "boost"}, "no classifier 'boost'"),
        ({"classifiers": {"svm": {"c": 1}}}, "no parameter 'c'"),
        ({"classifiers": {"svm": {"kernel": "poly"}}}, "must be 'rbf'"),
        ({"classifiers": [fewer.PCA()]}, "not a classifier"),
        ({"components": [5]}, "between 1 and 4"),
        ({"test": 20}, "share between 0 and 1"),
        ({"test": (IRIS_X[:, :3], IRIS_Y)}, "3 columns"),
        ({"margin": 5}, "margin must be"),
    ],
)
def test_names_what_is_wrong(change, message):
    with pytest.raises(fewer.InputError, match=message):
        fewer.compare(**{"X": IRIS_X, "y": IRIS_Y, "classifiers": QUICK} | change)
