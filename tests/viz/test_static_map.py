import io
import itertools
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from lexloom import LexloomError, WordVectors
from lexloom.viz import plot_map, save_map

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def table(words, dim=8, **options):
    return WordVectors(words, np.random.default_rng(0).normal(size=(len(words), dim)), **options)


def named(count):
    return [f"{'w' * (row % 7)}{row}" for row in range(count)]


def readable_words(figure):
    """The labels of a map, once it is certain that each is on the page and clear of the rest."""
    labels = figure.axes[0].texts
    boxes = [label.get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("count", [1, 3, 14, 250])
def test_every_word_is_readable(count):
    figure = plot_map(table(named(count)))
    assert isinstance(figure, Figure)
    assert readable_words(figure) == named(count)


@pytest.mark.parametrize("dim", [1, 4])
def test_identical_vectors_are_readable(dim):
    assert readable_words(plot_map(WordVectors(named(30), np.ones((30, dim))))) == named(30)


def test_tight_clusters_are_readable_and_coloured_apart():
    topics = np.arange(120) % 8
    matrix = np.eye(8)[topics] + np.random.default_rng(0).normal(0, 0.02, (120, 8))
    figure = plot_map(WordVectors(named(120), matrix))
    assert readable_words(figure) == named(120)
    colours = [label.get_color() for label in figure.axes[0].texts]
    assert len(set(colours)) == len(set(zip(colours, topics, strict=True))) == 8


def test_one_column_names_its_labels_at_the_ends():
    words = readable_words(plot_map(table(named(500), 1, metric="distance", axes=["no", "yes"])))
    assert words[:2] == ["← favours no", "favours yes →"]
    assert len(words) == 102


def test_several_labels_get_a_legend():
    figure = plot_map(table(named(20), 3, metric="distance", axes=["a", "_b", 7]))
    assert [entry.get_text() for entry in figure.legends[0].get_texts()] == ["a", "_b", "7"]


def test_words_without_room_are_counted_in_a_note(monkeypatch):
    monkeypatch.setattr("lexloom.viz.figures.placement._DISTANCES", (3.5,))
    with pytest.warns(UserWarning, match="of 60 words have no room"):
        figure = plot_map(WordVectors(named(60), np.ones((60, 1))))
    assert 0 < len(readable_words(figure)) < 60


def test_words_are_drawn_literally(tmp_path):
    words = ["a<b&c", "</script>", r"$\frac$", "$x$", "привет"]
    save_map(table([*words, "a\0b", "\u00a0"]), tmp_path / "map.svg", title="$1 or $2")
    drawn = {element.text for element in ElementTree.parse(tmp_path / "map.svg").iter()}
    assert drawn >= {*words, r"a\x00b", r"'\xa0'", "$1 or $2"}


def test_missing_glyphs_get_one_note(monkeypatch):
    monkeypatch.setattr("lexloom.viz.figures.fonts._installed_fonts", lambda: iter(()))
    with pytest.warns(UserWarning) as notes:
        plot_map(table(["猫", "犬", "हिन्दी", "cat"])).savefig(io.BytesIO())
    assert len(notes) == 1
    assert "'猫' (3 in all)" in str(notes[0].message)


def test_an_installed_font_is_found_for_another_script():
    try:
        fonts = subprocess.run(["fc-list", ":charset=732b"], capture_output=True).stdout
    except FileNotFoundError:
        fonts = b""
    if not fonts:
        pytest.skip("no font with Han characters is installed")
    figure = plot_map(table(["猫", "cat"]))
    assert len(figure.axes[0].texts[0].get_fontfamily()) == 3


@pytest.mark.parametrize(
    ("name", "start"),
    [("m.png", b"\x89PNG"), ("m.SVG", b"<?xml"), ("m.pdf", b"%PDF"), ("m.html", b"<!DOCTYPE")],
)
def test_the_extension_picks_the_format_and_files_repeat(tmp_path, name, start):
    contents = []
    for _ in range(2):
        save_map(table(named(5)), tmp_path / name)
        contents.append((tmp_path / name).read_bytes())
    assert contents[0].startswith(start)
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    ("name", "message"), [("m.gif", r"\.png, \.svg"), ("no/m.png", "Cannot write")]
)
def test_a_bad_path_is_refused(tmp_path, name, message):
    with pytest.raises(LexloomError, match=message):
        save_map(table(named(3)), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_drawing_needs_no_pyplot_numba_or_scikit_learn():
    code = (
        "import sys, numpy, lexloom, lexloom.viz\n"
        "lexloom.viz.plot_map(lexloom.WordVectors('abcdefghij', numpy.eye(10)))._repr_png_()\n"
        "assert not {'matplotlib.pyplot', 'numba', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
