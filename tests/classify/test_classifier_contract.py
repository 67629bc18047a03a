import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewer

OURS = [fewer.SVC(), fewer.LogisticRegression(), fewer.RandomForestClassifier(10)]
THEIRS = [svm.SVC(), linear_model.LogisticRegression(), ensemble.RandomForestClassifier(10, random_state=0)]
# scikit-learn lists these as expected failures of its own three.
WEIGHT_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "equal only to a tolerance, or on average"
    for kind in ("dense", "sparse")
}
each_of_ours = pytest.mark.parametrize("estimator", OURS, ids=["svm", "logistic", "forest"])


def scores(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)


@parametrize_with_checks(OURS, expected_failed_checks=lambda estimator: WEIGHT_CHECKS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_of_ours
@pytest.mark.parametrize("shape", [(5000, 5, 2), (3000, 80, 5)])
def test_the_same_on_any_thread_count(problem, estimator, shape):
    X, y, test_X, _ = problem(*shape)
    answers = []
    for count in (1, 2, 7):
        with fewer.threads(count):
            answers.append(scores(clone(estimator).fit(X, y), test_X))
    np.testing.assert_array_equal(answers[0], answers[1])
    np.testing.assert_array_equal(answers[0], answers[2])


@each_of_ours
def test_types_and_layouts_give_the_same_fit(problem, estimator):
    X, y, _, _ = problem(400, 6, 3)
    X = (X * 8 + 128).astype(np.uint8)
    expected = scores(clone(estimator).fit(X.astype(float), y), X)
    for other in (X, X.astype(np.int64), np.asfortranarray(X, np.float32), np.repeat(X, 2, axis=1)[:, ::2]):
        np.testing.assert_allclose(scores(clone(estimator).fit(other, y), other), expected, atol=5e-3)


@each_of_ours
def test_constant_columns_alone_give_the_commonest_class(estimator):
    assert clone(estimator).fit(np.ones((9, 2)), [0] * 2 + [1] * 7).predict([[1, 1]]).tolist() == [1]


@pytest.mark.parametrize(
    ("kind", "options", "error"),
    [
        (fewer.SVC, {"probability": True}, TypeError),
        (fewer.SVC, {"kernel": "linear"}, fewer.InputError),
        (fewer.SVC, {"gamma": -1}, fewer.InputError),
        (fewer.LogisticRegression, {"l1_ratio": 1}, fewer.InputError),
        (fewer.LogisticRegression, {"alpha": -1}, fewer.InputError),
        (fewer.LogisticRegression, {"alpha": 2, "C": 2}, fewer.InputError),
        (fewer.LogisticRegression, {"penalty": "l1"}, fewer.InputError),
        (fewer.LogisticRegression, {"C": 0}, fewer.InputError),
        (fewer.RandomForestClassifier, {"ccp_alpha": 0.1}, TypeError),
        (fewer.RandomForestClassifier, {"max_features": 1.5}, fewer.InputError),
        (fewer.RandomForestClassifier, {"bootstrap": False, "oob_score": True}, fewer.InputError),
    ],
)
def test_a_parameter_that_it_lacks_is_an_error(kind, options, error):
    with pytest.raises(error, match=list(options)[-1]):
        kind(**options).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", OURS + THEIRS, ids=lambda estimator: type(estimator).__module__)
def test_a_saved_classifier_predicts_the_same(problem, estimator, n_classes, tmp_path):
    X, y, test_X, _ = problem(300, 6, n_classes)
    fitted = clone(estimator).fit(X, np.array(list("dcba"))[y])
    fewer.save(fitted, tmp_path / "m.fewer")
    assert np.mean(fewer.load(tmp_path / "m.fewer").predict(test_X) != fitted.predict(test_X)) <= 0.001


def test_a_saved_classifier_needs_no_scikit_learn(problem, tmp_path):
    X, y, _, _ = problem(100, 4, 2)
    for number, estimator in enumerate(OURS):
        fewer.save(clone(estimator).fit(X, y), tmp_path / f"{number}.fewer")
    script = "import fewer, sys\nfor n in range(3): fewer.load(f'{n}.fewer').predict([0.0] * 4)\n"
    subprocess.run(
        [sys.executable, "-c", script + "assert 'sklearn' not in sys.modules"], cwd=tmp_path, check=True
    )


def test_arrays_that_disagree_never_reach_a_kernel(problem):
    X, y, _, _ = problem(100, 4, 2)
    machine, _, forest = (clone(estimator).fit(X, y).result_ for estimator in OURS)
    for model, change in [
        (machine, {"counts": machine.counts + 1}),
        (forest, {"links": forest.links * 0}),
        (forest, {"n_columns": 1}),
        (forest, {"leaf_classes": forest.leaf_classes + 1}),
    ]:
        with pytest.raises(fewer.InputError, match="do not agree"):
            replace(model, **change)


@each_of_ours
def test_nan_is_refused(estimator):
    X, y = np.array([[0.0], [1], [np.nan]]), np.array([0, 1, 1])
    with pytest.raises(ValueError, match="NaN"):
        clone(estimator).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        clone(estimator).fit(X[:2], y[:2]).predict(X)


def test_a_forest_that_splits_by_categories_is_not_saved(tmp_path):
    X = np.random.default_rng(0).integers(5, size=(100, 2))
    forest = ensemble.RandomForestClassifier(3, categorical_features=[0]).fit(X, X[:, 0] % 2)
    with pytest.raises(fewer.InputError, match="cannot be saved"):
        fewer.save(forest, tmp_path / "forest.fewer")
