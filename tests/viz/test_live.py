"""The report's box to type in, in real browsers, offline and by file://."""

import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from corpora import rated, topics
from exports import assert_agrees, example
from fasttext_files import SUPERVISED, trained

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder, load
from lexloom.viz import report_html

MARKUP = "</script><img/src=x/onerror=alert(1)>"


@pytest.fixture(scope="module")
def pages(topic_model, tag_model, grammar_model):
    models = {"topics": topic_model, "tags": tag_model, "grammar": grammar_model}
    return {name: report_html(model, live=True) for name, model in models.items()}


def typed(page, text):
    page.fill("#live textarea", text)
    return page.locator(".answers bdi").all_text_contents()


def test_labels_and_the_words_behind_them_follow_the_typing(open_page, pages, topic_model):
    page, text = open_page(pages["topics"]), "the rain and thunder, not cheese"
    assert typed(page, text) == [label for label, _ in topic_model.classify(text, 5)]
    assert page.text_content("#live .shaded") == text
    assert {"rain", "thunder"} <= set(page.locator("#live .shaded .right").all_text_contents())
    assert "cheese" in page.locator("#live .shaded .wrong").all_text_contents()
    assert typed(page, "cheese")[0] == "food"
    assert typed(page, "?!") == [] and "too little" in page.text_content("#live .status")


def test_a_multi_label_model_marks_each_label_that_it_gives(open_page, pages, tag_model):
    page, text = open_page(pages["tags"]), "rain thunder cheese bread"
    typed(page, text)
    [labels] = tag_model.predict([text])
    assert len(labels) == 2 and page.locator(".chosen bdi").all_text_contents() == labels


def test_a_sentence_is_completed_by_keyboard(open_page, pages, grammar_model):
    page = open_page(pages["grammar"])
    likeliest = [word.replace("</s>", "¶") for word, _ in grammar_model.suggest("city of new")]
    assert typed(page, "city of new ") == likeliest
    assert page.text_content(".completion").startswith(" york")
    assert typed(page, "city of ne")[0] == "new"
    for _ in range(2):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    assert page.input_value("#live textarea") == "city of new york "


def test_words_with_underscores_and_hyphens_are_completed_as_they_are_written(open_page):
    options = {"dim": 8, "hidden": 16, "epochs": 60, "learning_rate": 0.02}
    model = LanguageModel(**options).fit(["the __init__ is built-in"] * 20)
    page = open_page(report_html(model, live=True))
    assert typed(page, "the __in") == ["__init__"]
    assert page.text_content(".completion") == " __init__ is built-in"


@pytest.mark.parametrize("name", ["topics", "grammar"])
def test_it_fits_a_phone(open_page, pages, name):
    page = open_page(pages[name], width=360)
    assert typed(page, f"{'x' * 200} the rain ")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    card, answers = (page.locator(part).bounding_box() for part in (".live", ".answers"))
    assert answers["x"] + answers["width"] <= card["x"] + card["width"] <= 360


def test_labels_and_typed_text_stay_text(open_page):
    texts, labels = topics(60, labels=2)
    model = TextClassifier().fit(texts, [MARKUP if one == "food" else one for one in labels])
    page = open_page(report_html(model, live=True))
    assert typed(page, f"cheese bread {MARKUP}")[0] == MARKUP
    assert page.locator("#live img").count() == 0


def test_a_browser_answers_as_python_does(open_page, tag_model, tmp_path):
    tag_model.export(tmp_path / "model.mjs")
    source = (tmp_path / "model.mjs").read_text("utf-8")
    names = "labels: () => labels, probabilities, classify, predict"
    page = open_page(f'<script type="module">{source} window.model = {{{names}}};</script>')
    page.wait_for_function("window.model !== undefined")
    script = "(calls) => JSON.parse(calls).map(([name, ...given]) => model[name](...given))"
    assert_agrees(tag_model, lambda calls: page.evaluate(script, json.dumps(calls)))


def test_the_manuals_web_page_and_a_worker(browser, tmp_path):
    (tmp_path / "index.html").write_text(example("html", tmp_path)[0], "utf-8")
    worker = 'import { predict } from "./model.mjs"; postMessage(predict("cheese"));'
    (tmp_path / "worker.mjs").write_text(worker, "utf-8")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_context() as context:
        Thread(target=server.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.wait_for_function("document.querySelector('input').oninput !== null")
        page.fill("input", "Warm bread and good cheese")
        assert page.text_content("output") == "positive"
        start = "new Worker('worker.mjs', {type: 'module'}).onmessage = (event) => done(event.data)"
        assert page.evaluate(f"new Promise((done) => {{ {start} }})") == "positive"
        server.shutdown()


def test_other_kinds_are_refused():
    with pytest.raises(LexloomError, match="live=True needs a classifier, a regressor or a lang"):
        report_html(TextEmbedder(epochs=1).fit(topics(60)[0]), live=True)
    with pytest.raises(LexloomError, match="live=True needs a model that lexloom trained"):
        report_html(load(trained(next(iter(SUPERVISED)))[1]), live=True)


def test_a_regressors_page_scores_what_is_typed_and_lists_its_misses(open_page, rating_model):
    texts, scores = rated(150, seed=1)
    texts[7], scores[7] = f"cheese soup {MARKUP}", 0
    page, text = open_page(report_html(rating_model, texts, scores, live=True)), "soup in the rain"
    assert float(*typed(page, text)) == pytest.approx(rating_model.predict([text])[0], abs=1e-3)
    assert "soup" in page.locator("#live .shaded .right").all_text_contents()
    assert "rain" in page.locator("#live .shaded .wrong").all_text_contents()
    raising, lowering = page.locator("#features .features").all_text_contents()
    assert "cheese" in raising and "thunder" in lowering
    worst = page.locator("#misses li").first
    assert "texts[7]" in worst.text_content() and MARKUP in worst.text_content()
    assert "cheese" in worst.locator(".right").all_text_contents()
    assert page.locator("#predictions img").count() == page.locator("#training img").count() == 1
