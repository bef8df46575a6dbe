import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn import metrics as theirs
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from manifill import metrics as ours

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")


@st.composite
def predictions(draw, most_classes=4):
    label = st.integers(0, draw(st.integers(1, most_classes - 1)))
    return np.array(draw(st.lists(st.tuples(label, label), min_size=2, max_size=30))).T


def assert_same(name, *arguments, **options):
    expected = getattr(theirs, name)(*arguments, **options)
    assert_allclose(getattr(ours, name)(*arguments, **options), expected, atol=1e-12)


@given(predictions(), st.sampled_from([None, "micro", "macro", "weighted"]), st.booleans())
def test_scores_equal_imbalanced_learns(pair, average, choose):
    options = {"average": average, "labels": [pair[0][0], 9] if choose else None}
    for name in ("sensitivity_score", "specificity_score", "geometric_mean_score"):
        assert_same(name, *pair, **options)
    assert_same("sensitivity_specificity_support", *pair, labels=options["labels"])
    assert_same("geometric_mean_score", *pair, correction=0.01 * choose)


@given(predictions(2), st.integers(0, 1), st.booleans())
def test_binary_scores_and_indices_equal_imbalanced_learns(pair, positive, squared):
    for name in ("sensitivity_score", "specificity_score", "geometric_mean_score"):
        assert_same(name, *pair, average="binary", pos_label=positive)
    for score in (None, f1_score, accuracy_score):
        first, second = (
            of.make_index_balanced_accuracy(alpha=0.3, squared=squared)(
                score or of.geometric_mean_score
            )(*pair)
            for of in (ours, theirs)
        )
        assert first == pytest.approx(second)


@given(predictions())
def test_reports_equal_imbalanced_learns(pair):
    names = np.array(["rare", "a class with a long name", "b", "c"])[pair]
    report = ours.classification_report_imbalanced(*names, output_dict=True)
    expected = theirs.classification_report_imbalanced(*names, output_dict=True)
    assert list(report) == list(expected)
    for name in report:
        assert report[name] == pytest.approx(expected[name])
    text = ours.classification_report_imbalanced(*names, digits=3)
    assert text == theirs.classification_report_imbalanced(*names, digits=3)


@given(predictions())
def test_mean_absolute_error_equals_imbalanced_learns(pair):
    true, predicted = pair[0], pair[0][pair[1] % len(pair[0])]  # it fails on a class never true
    weights = 1.0 + np.arange(len(true))
    assert_same("macro_averaged_mean_absolute_error", true, predicted, sample_weight=weights)


def test_a_class_that_is_only_predicted_adds_no_error_of_its_own():
    assert ours.macro_averaged_mean_absolute_error([1, 1, 2], [1, 3, 2]) == 0.5


@given(predictions(), st.sampled_from([None, "micro", "weighted"]))
def test_a_weight_counts_as_that_many_rows(pair, average):
    weights = 1 + np.arange(pair.shape[1]) % 3
    weighted = ours.sensitivity_specificity_support(*pair, average=average, sample_weight=weights)
    repeated = ours.sensitivity_specificity_support(*pair.repeat(weights, 1), average=average)
    assert_allclose(weighted[:2], repeated[:2])


def test_an_undefined_score_warns():
    with pytest.warns(UndefinedMetricWarning, match="Specificity"):
        assert ours.specificity_score([1, 1], [1, 0]) == 0


@pytest.mark.parametrize(
    ("true", "options", "message"),
    [
        ([0, 1, 2], {}, "needs two classes"),
        ([0, 1, 1], {"pos_label": 7}, "pos_label=7"),
        ([0, 1, 1], {"average": "samples"}, "average must be"),
        ([0, 1, np.nan], {}, "y_true contains NaN"),
        (np.eye(3), {}, "y_true must hold one class"),
    ],
)
def test_bad_input_is_named(true, options, message):
    with pytest.raises(ValueError, match=message):
        ours.sensitivity_score(true, [0, 1, 1], **options)


def test_the_index_refuses_a_score_of_rankings():
    with pytest.raises(TypeError, match="y_pred"):
        ours.make_index_balanced_accuracy()(roc_auc_score)([0, 1], [0.2, 0.7])
