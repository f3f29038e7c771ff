from types import SimpleNamespace

import pytest

from lexloom import LexloomError
from lexloom.viz import plot_curves, save_curves

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def model(epochs=2, validated=True):
    history = [
        {
            "epoch": epoch,
            "loss": 4 / epoch,
            "accuracy": epoch / 4,
            "valid_loss": 6 / epoch if validated else None,
            "valid_accuracy": epoch / 8 if validated else None,
        }
        for epoch in range(1, epochs + 1)
    ]
    return SimpleNamespace(history_=history)


def lines(axes):
    return [list(line.get_ydata()) for line in axes.lines]


def legend(figure):
    return [entry.get_text() for entry in figure.legends[0].get_texts()]


def test_loss_and_accuracy_are_drawn_for_both_splits():
    figure = plot_curves(model())
    assert lines(figure.axes[0]) == [[4, 2], [6, 3]]
    assert lines(figure.axes[1]) == [[0.25, 0.5], [0.125, 0.25]]
    assert legend(figure) == ["training", "validation"]


def test_one_epoch_without_validation_is_a_visible_dot():
    figure = plot_curves(model(epochs=1, validated=False))
    assert [line.get_marker() for line in figure.axes[0].lines] == ["o"]
    assert legend(figure) == ["training"]


def test_models_are_overlaid_under_their_names(tmp_path):
    models = {"_relu": model(), r"$\oops$": model(3, validated=False)}
    figure = plot_curves(models)
    assert legend(figure) == [*models, "training", "validation"]
    first, first_valid, second = (line.get_color() for line in figure.axes[0].lines)
    assert first == first_valid != second
    assert legend(plot_curves(list(models.values())))[:2] == ["model 1", "model 2"]
    save_curves(models, tmp_path / "curves.png")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("models", [[], model(epochs=0), {"a": object()}, "model.lexloom"])
def test_curves_need_a_history(models):
    with pytest.raises(LexloomError, match="need"):
        plot_curves(models)


def test_curves_are_not_a_page(tmp_path):
    with pytest.raises(LexloomError, match=r"\.png, \.svg, \.pdf\."):
        save_curves(model(), tmp_path / "curves.html")
