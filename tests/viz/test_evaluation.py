import numpy as np
import pytest
from corpora import topics

from lexloom import LexloomError
from lexloom.models.labelling.labels import read_labels
from lexloom.models.labelling.scores import Outcomes, evaluate_texts
from lexloom.models.labelling.thresholds import coverage_curve
from lexloom.viz import plot_calibration, plot_confusion, save_figure
from lexloom.viz.confusion import confusion_of
from lexloom.viz.figures.evaluation import draw_coverage

TEXTS = ["bread soup", "rain frost", "goal match", "rain cloud", "soup"]
LABELS = ["food", "food", "sport", "weather", "$new$"]


def confusion_between(given, predicted):
    truth, predicted = read_labels(given, len(given)), np.array(predicted)
    ones, right = np.ones(len(given)), truth.ids == predicted
    return confusion_of(Outcomes(truth, predicted, ones, ones > 0, right, right))


def test_rows_are_given_labels_and_columns_are_predictions(topic_model):
    confusion = confusion_of(evaluate_texts(topic_model, TEXTS, LABELS)[1])
    assert confusion.labels == ["food", "sport", "weather", "$new$"]
    assert confusion.counts.tolist() == [[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0]]


def test_labels_that_are_confused_become_neighbours():
    labels = list(range(12))
    order = confusion_between(labels * 2, labels + [(label + 6) % 12 for label in labels]).labels
    assert all(abs(order.index(str(one)) - order.index(str(one + 6))) == 1 for one in range(6))


def test_of_too_many_labels_those_with_mistakes_stay_and_their_rows_stay_whole():
    confusion = confusion_between(list(range(300)), [*range(200), *range(100)])
    assert confusion.left_out == 220 and confusion.counts.shape == (80, 81)
    assert not any(100 <= int(label) < 200 for label in confusion.labels)
    assert (confusion.counts.sum(axis=1) == 1).all()


def test_the_matrix_figure_names_every_label_literally(topic_model, tmp_path):
    figure = plot_confusion(topic_model, TEXTS, LABELS)
    assert [text.get_text() for text in figure.axes[0].texts] == ["1"] * 5
    save_figure(figure, tmp_path / "matrix.svg")
    assert (tmp_path / "matrix.svg").read_text().count(">$new$<") == 2


def test_the_calibration_figure_draws_the_bins_of_the_evaluation(topic_model):
    data = topics(50, seed=2)
    dots = plot_calibration(topic_model, *data).axes[0].collections[0].get_offsets()
    bins = topic_model.evaluate(*data).calibration
    assert dots.tolist() == [[one["confidence"], one["accuracy"]] for one in bins]


def test_the_coverage_figure_draws_what_each_threshold_would_give():
    confidence, right = np.array([0.95, 0.92, 0.7, 0.6, 0.99]), np.array([1, 1, 0, 1, 1], bool)
    axes = draw_coverage(coverage_curve(confidence, right, np.arange(5) < 4)).axes[0]
    points = set(map(tuple, axes.lines[0].get_xydata().tolist()))
    assert points == {(0.2, 1), (0.4, 1), (0.6, 2 / 3), (0.8, 0.75)}


@pytest.mark.parametrize("plot", [plot_confusion, plot_calibration])
def test_a_language_model_is_refused(plot, grammar_model):
    with pytest.raises(LexloomError, match="needs a classifier"):
        plot(grammar_model, TEXTS, LABELS)
