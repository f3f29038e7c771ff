import itertools

import numpy as np
import pytest

from lexloom import WordVectors
from lexloom.viz import MapLayout, map_html
from lexloom.viz.maps.page import map_data
from lexloom.viz.pages import render_page

MARKUP = ["</script>", "<img src=x onerror=alert(1)>", "a<b&c", "<!--", "{{ 7 * 7 }}", "猫"]
WORDS = ["yorkshire", "york", *MARKUP, *(f"w{row}" for row in range(200))]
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
    assert (page.text_content("h2"), listed(page)) == ("No match", [])


def test_a_click_shows_neighbours_that_can_be_followed(open_page, html):
    page = open_page(html)
    page.mouse.click(*label_position(page, "yorkshire"))
    assert listed(page) == neighbours("yorkshire")
    page.locator(".map-panel li button").first.click()
    assert page.text_content("h2") == neighbours("yorkshire")[0]
    page.click(".map-back")
    assert page.text_content("h2") == "Clusters"


def test_words_stay_text_in_the_browser(open_page, html):
    page = open_page(html)
    assert page.title() == page.text_content("h1") == "<b>Title</b>"
    for word in MARKUP:
        page.fill("input", word)
        assert listed(page) == [word]
        page.press("input", "Enter")
        assert page.text_content("h2") == word
    assert page.locator("img, b").count() == 0


def test_the_wheel_zooms_about_the_pointer_and_a_drag_pans(open_page, html):
    page = open_page(html)
    x, y = view(page, "position(5)")
    page.mouse.move(*on_page(page, x, y))
    page.mouse.wheel(0, -600)
    page.wait_for_function(f"() => {VIEW}.camera.zoom > 2")
    assert view(page, "position(5)") == pytest.approx([x, y], abs=4)
    page.mouse.down()
    page.mouse.move(*on_page(page, x + 30, y - 20), steps=3)
    page.mouse.up()
    assert view(page, "position(5)") == pytest.approx([x + 30, y - 20], abs=4)
    assert page.text_content("h2") == "Clusters"
    page.click("[data-zoom='0']")
    assert view(page, "position(5)") == pytest.approx([x, y])


def test_it_fits_a_phone_and_answers_taps_and_pinches(open_page, html):
    page = open_page(html, width=360, height=740, is_mobile=True, has_touch=True)
    page.touchscreen.tap(*label_position(page, "yorkshire"))
    assert listed(page) == neighbours("yorkshire")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    session, (x, y) = page.context.new_cdp_session(page), on_page(page, 170, 200)
    for kind, gap in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90)):
        fingers = [{"x": x - gap, "y": y}, {"x": x + gap, "y": y}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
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
    assert "200 words, of which the first 50" in page.text_content(".map-panel .note")
    page.focus(".map-back")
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
