import itertools

import numpy as np
import pytest

from lexloom import WordVectors
from lexloom.viz import MapLayout, map_html
from lexloom.viz.maps.page import map_data
from lexloom.viz.pages import render_page

MARKUP = ["</script>", "<img src=x onerror=alert(1)>", "a<b&c", "<!--", "{{ 7 * 7 }}", "猫"]
SPELLINGS = ["million", "horror", "café", "don't", "कल", "कुल"]
WORDS = ["yorkshire", "york", *MARKUP, *SPELLINGS, *(f"w{row}" for row in range(200))]
VECTORS = WordVectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 8)))
VIEW = "document.querySelector('.word-map').view"


@pytest.fixture(scope="module")
def html():
    return map_html(VECTORS, title="<b>Title</b>")


def view(page, expression):
    page.wait_for_function(f"() => !{VIEW}.frame")
    return page.evaluate(f"{VIEW}.{expression}")


def on_page(page, x, y):
    box = page.locator("canvas").bounding_box()
    return box["x"] + x, box["y"] + y


def label_position(page, word):
    label = next(label for label in view(page, "labels") if WORDS[label["word"]] == word)
    return on_page(page, label["left"] + label["width"] / 2, label["y"])


def listed(page):
    return page.locator(".map-panel li bdi").all_text_contents()


def neighbours(word):
    return [other for other, _ in VECTORS.most_similar(word)]


def test_no_word_reaches_the_page_as_markup(html):
    assert html.count("</script>") == 2
    assert not any(markup in html for markup in ("<img", "<!--", "<b>", "http:", "https:"))


def test_search_lists_matches_and_enter_goes_to_the_best(open_page, html):
    page = open_page(html)
    page.fill("input", "YORK")
    assert listed(page) == ["york", "yorkshire"]
    page.press("input", "Enter")
    assert (page.text_content("h2"), listed(page)) == ("york", neighbours("york"))
    page.fill("input", "zzz")
    page.press("input", "Enter")
    assert (page.text_content("h2"), listed(page)) == ("No exact match", [])


def test_a_click_shows_neighbours_that_can_be_followed(open_page, html):
    page = open_page(html)
    page.mouse.click(*label_position(page, "yorkshire"))
    assert listed(page) == neighbours("yorkshire")
    page.locator(".map-panel li button").first.click()
    assert page.text_content("h2") == neighbours("yorkshire")[0]
    page.click(".map-legend")
    assert page.text_content("h2") == "Clusters"


def test_back_undoes_one_step_and_its_move(open_page, html):
    page, steps = open_page(html), []
    for step in (
        lambda: page.locator("input").press_sequentially("york"),
        lambda: page.press("input", "Enter"),
        lambda: page.locator(".map-panel li button").first.click(),
    ):
        steps.append((view(page, "camera"), page.input_value("input"), listed(page)))
        step()
    for step in reversed(steps):
        page.click(".map-back")
        assert (view(page, "camera"), page.input_value("input"), listed(page)) == step
    assert page.is_disabled(".map-back")


@pytest.mark.parametrize("enter", [False, True])
def test_a_word_that_was_found_stays_in_view_through_a_zoom(open_page, html, enter):
    page = open_page(html)
    word = int(np.argmax(view(page, "map.x")))
    page.fill("input", WORDS[word])
    if enter:
        page.press("input", "Enter")
    for factor in ["2"] * 4 + ["0.5"] * 2:
        page.click(f"[data-zoom='{factor}']")
        x, y = view(page, f"position({word})")
        assert 0 < x < view(page, "width") and 0 < y < view(page, "height")


def double_click(page, x, y):
    """The second click is made by script, as a busy machine would send it too late to count."""
    page.mouse.click(x, y)
    view(page, "labels")
    click = f"new MouseEvent('click', {{ detail: 2, clientX: {x}, clientY: {y}, bubbles: true }})"
    page.evaluate(f"document.elementFromPoint({x}, {y}).dispatchEvent({click})")


def test_a_double_click_opens_the_word_under_it(open_page, html):
    page = open_page(html)
    for at in (3, 30, 60):
        word = WORDS[view(page, "labels")[at]["word"]]
        double_click(page, *label_position(page, word))
        assert page.text_content("h2") == word
    row = page.locator(".map-panel li").first.bounding_box()
    double_click(page, row["x"] + 50, row["y"] + 10)
    assert page.text_content("h2") == neighbours(word)[0]


def test_a_word_that_is_not_drawn_is_said_to_be_so_and_enter_opens_no_other(open_page, html):
    page = open_page(html)
    offers = {"werewolf": [], "lion": ["million"], "horor": ["horror"], "猫狗": ["猫"]}
    for typed, offered in offers.items():
        page.fill("input", typed)
        page.press("input", "Enter")
        note = page.text_content(".map-panel .note")
        assert f"“{typed}” is not among the {len(WORDS)} words drawn" in note and "--word" in note
        assert listed(page) == offered


def test_accents_and_curly_apostrophes_do_not_matter_but_vowel_signs_do(open_page, html):
    page = open_page(html)
    spellings = {"CAFE": "café", "yörk": "york", "don’t": "don't", "कुल": "कुल"}
    for typed, word in spellings.items():
        page.fill("input", typed)
        page.press("input", "Enter")
        assert page.text_content("h2") == word
    page.fill("input", "कल")
    assert listed(page) == ["कल"]


def test_a_long_legend_grows_on_request_and_can_be_searched(open_page):
    labels = [f"card_fault_{number}" for number in range(70)]
    page = open_page(map_html(WordVectors(WORDS[-70:], np.eye(70), axes=labels)))
    assert listed(page) == labels[:12]
    page.click(".more")
    assert listed(page) == labels[:62]
    page.fill("input", "fault 6")
    assert listed(page) == [labels[6], *labels[60:]]
    page.fill("input", labels[69])
    page.press("input", "Enter")
    assert (page.text_content("h2"), listed(page)) == (labels[69], [WORDS[-1]])


def test_words_stay_text_in_the_browser(open_page, html):
    page = open_page(html)
    assert page.title() == page.text_content("h1") == "<b>Title</b>"
    for word in MARKUP:
        page.fill("input", word)
        assert listed(page) == [word]
        page.press("input", "Enter")
        assert page.text_content("h2") == word
    assert page.locator("img, b").count() == 0


def test_the_wheel_with_control_zooms_about_the_pointer_and_a_drag_pans(open_page, html):
    page = open_page(html)
    x, y = view(page, "position(5)")
    page.mouse.move(*on_page(page, x, y))
    page.keyboard.down("Control")
    for _ in range(3):
        page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_function(f"() => {VIEW}.camera.zoom > 3")
    assert view(page, "position(5)") == pytest.approx([x, y], abs=4)
    page.mouse.down()
    page.mouse.move(*on_page(page, x + 30, y - 20), steps=3)
    page.mouse.up()
    assert view(page, "position(5)") == pytest.approx([x + 30, y - 20], abs=4)
    assert page.text_content("h2") == "Clusters"
    page.click("[data-zoom='0']")
    assert view(page, "position(5)") == pytest.approx([x, y])


def test_it_fits_a_phone_and_answers_taps_and_pinches(open_page, touch, html):
    page = open_page(html, width=360, height=740, is_mobile=True, has_touch=True)
    page.touchscreen.tap(*label_position(page, "yorkshire"))
    assert listed(page) == neighbours("yorkshire")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    x, y = on_page(page, 170, 200)
    touch(page, *([(x - gap, y), (x + gap, y)] for gap in (30, 60, 90)))
    page.wait_for_function(f"() => Math.abs({VIEW}.camera.zoom - 3) < 0.1")


def test_labels_are_listed_and_named_on_the_axis(open_page):
    matrix = [[2], [-1], [0]]
    vectors = WordVectors(["good", "bad", "the"], matrix, metric="distance", axes=["<i>no", "yes"])
    page = open_page(map_html(vectors))
    assert listed(page) == ["No label", "<i>no", "yes"]
    assert page.locator(".map-axis bdi").all_text_contents() == ["<i>no", "yes"]
    page.locator(".map-panel li button").last.click()
    assert listed(page) == ["good"]


def test_zooming_out_puts_the_whole_map_back_in_its_frame(open_page, html):
    page = open_page(html)
    view(page, "zoomBy(8, 0, 0)")
    view(page, "zoomBy(0.01)")
    assert view(page, "camera") == {"x": 0.5, "y": 0.5, "zoom": 1}
    canvas, buttons = (page.locator(name).bounding_box() for name in ("canvas", ".map-zoom"))
    assert buttons["x"] >= canvas["x"] + canvas["width"]


def test_a_list_is_one_stop_for_tab_and_says_when_it_is_cut(open_page, html):
    page = open_page(html)
    page.fill("input", "w")
    assert page.text_content(".more") == "Show 50 more of 188"
    page.focus(".map-legend")
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("h2") == "w1"
    assert page.locator(".map-panel li button:not([tabindex='-1'])").count() == 1


def test_a_phrase_that_is_not_on_the_map_finds_its_words(open_page, html):
    page = open_page(html)
    page.fill("input", "york 猫狗")
    assert listed(page) == ["york", "猫"]


def test_a_single_word_makes_a_page(open_page):
    page = open_page(map_html(VECTORS, 1))
    page.fill("input", "york")
    page.press("input", "Enter")
    assert len(view(page, "labels")) == 1


def test_ten_thousand_words_draw_without_overlaps(open_page):
    rng = np.random.default_rng(0)
    vectors = WordVectors((f"w{row}" for row in range(10_000)), rng.normal(size=(10_000, 2)))
    layout = MapLayout(vectors, vectors.matrix, rng.integers(0, 12, 10_000))
    page = open_page(render_page("map_page.html", title="Large", map=map_data(layout)))
    labels = view(page, "labels")
    assert len(labels) > 50
    for a, b in itertools.combinations(labels, 2):
        left, right = (a, b) if a["left"] < b["left"] else (b, a)
        assert abs(a["y"] - b["y"]) >= 16 or left["left"] + left["width"] <= right["left"]
