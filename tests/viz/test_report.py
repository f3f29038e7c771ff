import re

import numpy as np
import pytest
from corpora import CLASSIC_CLASSIFIER, PHRASES, sentences, tagged, topics

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder
from lexloom.viz import plot_map, report_html, save_report

MARKUP = ["</script>", "<img/src=x/onerror=alert(1)>", "a<b&c", "<!--", '"onclick="alert(1)', "猫"]


def mislabelled():
    texts, labels = topics(60, seed=1)
    texts[7], labels[7] = "The Thunder and RAIN, today", "food"
    return texts, labels


def texts_of(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


@pytest.fixture(scope="module")
def many_labels():
    labels = [f"label_{number}" for number in range(250)] * 3
    texts = [f"word{label[6:]} filler" for label in labels]
    model = TextClassifier(epochs=5, subwords=False, threads=1).fit(texts, labels)
    return report_html(model, texts, labels[1:40] + labels[39:])


def test_a_wrong_label_is_listed_with_its_place_and_the_words_that_gave_it_away(
    open_page, topic_model
):
    page = open_page(report_html(topic_model, *mislabelled()))
    assert texts_of(page, ".tile b")[0] == "98.3%"
    assert texts_of(page, "#mistakes .shaded") == ["The Thunder and RAIN, today"]
    assert texts_of(page, "#mistakes li bdi") == ["texts[7]", "food", "weather"]
    darkest = page.locator("#mistakes .shaded .wrong[style='--shade:1.0']").text_content()
    assert darkest in ("Thunder", "RAIN")


def test_pointing_at_the_matrix_reads_out_a_cell(open_page, topic_model):
    page = open_page(report_html(topic_model, *mislabelled()))
    page.locator(".confusion .wrong").hover()
    assert texts_of(page, ".reading") == ["Given food, predicted weather: 1 of 21"]


def test_the_map_finds_a_word_and_its_label(open_page, topic_model):
    page = open_page(report_html(topic_model))
    page.fill(".map-search input", "cheese")
    page.keyboard.press("Enter")
    assert texts_of(page, ".map-panel .note")[0].startswith("Favours food.")


def test_hundreds_of_labels_are_cut_down_and_the_page_says_so(open_page, many_labels):
    page = open_page(many_labels)
    assert page.locator(".confusion tbody tr").count() == 80
    assert texts_of(page, ".confusion thead th")[-1] == "170 other labels"
    assert "200 commonest of 250" in page.inner_text("#labels header")
    assert len(many_labels) < 600_000


def test_labels_can_be_sorted_and_filtered(open_page, many_labels):
    page = open_page(many_labels)
    page.click("#labels button:text-is('Label')")
    assert texts_of(page, ".labels tbody th:visible")[:2] == ["label_1", "label_2"]
    for _ in range(2):
        page.click("#labels button:text-is('F1')")
    assert texts_of(page, ".labels .f1")[0] == "100.0%"
    page.fill("#labels .filter", "LABEL_123")
    assert texts_of(page, ".labels tbody th:visible") == ["label_123"]
    page.fill("#mistakes .filter", "no such text")
    assert page.locator("#mistakes .no-match").is_visible()


def test_the_table_says_what_a_label_is_taken_for_and_explains_its_scores(open_page, topic_model):
    page = open_page(report_html(topic_model, *mislabelled()))
    assert texts_of(page, ".labels tr:has(th bdi:text('food')) .taken") == ["weather\xa01"]
    assert texts_of(page, "#labels header b") == ["Precision", "recall", "F1"]


def test_filters_find_rows_past_those_that_are_shown(open_page, topic_model, many_labels):
    page = open_page(many_labels)
    assert page.locator(".labels tbody tr:visible").count() == 200
    page.fill("#labels .filter", "label 99")
    assert texts_of(page, ".labels tbody th:visible")[0] == "label_99"
    page.fill("#labels .filter", "label")
    assert page.locator(".labels tbody tr:visible").count() == 250
    page = open_page(report_html(topic_model, ["rain cloud"] * 120 + ["rain qq"], ["food"] * 121))
    assert page.locator("#mistakes li:visible").count() == 100
    page.fill("#mistakes .filter", "texts[119]")
    assert page.locator("#mistakes li.brief:visible").count() == 1


def test_keys_reach_every_cell_and_the_names_stay_in_view(open_page, many_labels):
    page = open_page(many_labels, height=600)
    page.focus(".confusion .scroll")
    for key in ["ArrowDown"] * 90 + ["ArrowRight"]:
        page.keyboard.press(key)
    given, predicted = texts_of(page, ".confusion tbody th")[-1], texts_of(page, ".confusion th")[1]
    assert texts_of(page, ".reading")[0].startswith(f"Given {given}, predicted {predicted}:")
    for part in ("td.pointed", "thead .pointed", ".reading"):
        box = page.locator(f".confusion {part}").bounding_box()
        assert 0 <= box["y"] <= 600 - box["height"] + 1


def test_labels_that_begin_alike_are_told_apart_in_a_small_matrix(open_page):
    labels = [f"card_payment_{end}" for end in ("fee", "wrong_rate", "not_recognised", "late")]
    model = TextClassifier(threads=1).fit(labels, labels)
    page = open_page(report_html(model, labels, labels))
    names = page.locator(".confusion th bdi")
    assert set(names.all_text_contents()) == set(labels)
    assert names.evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth)")
    page = open_page(report_html(model, labels, labels[::-1]))
    tops = page.locator("#confusion .card").evaluate_all("(all) => all.map((one) => one.offsetTop)")
    assert tops[0] == tops[1] < tops[2] == tops[3]
    cell = page.locator(".confusion tbody td").last.bounding_box()
    assert cell["height"] <= cell["width"]


def test_a_row_of_the_matrix_holds_all_the_texts_of_its_label(open_page, tag_model):
    texts, labels = tagged(60, seed=1)
    page = open_page(report_html(tag_model, texts, labels))
    page.locator(".confusion tbody td").first.hover()
    label = texts_of(page, ".confusion tbody th")[0]
    assert texts_of(page, ".reading")[0].endswith(f" of {sum(label in one for one in labels)}")
    assert texts_of(page, ".confusion thead th")[-1] == "another of its labels"
    assert "Recall can be higher than the diagonal" in page.inner_text("#confusion header")


def test_the_map_lets_the_page_scroll_until_it_is_clicked(open_page, topic_model):
    page, zoom = (
        open_page(report_html(topic_model)),
        "document.querySelector('.word-map').view.camera.zoom",
    )
    page.evaluate("scrollTo(0, 200)")
    page.locator("canvas").hover()
    page.mouse.wheel(0, -100)
    page.wait_for_function("() => scrollY < 200")
    assert page.evaluate(zoom) == 1
    assert page.evaluate("document.querySelector('canvas').style.touchAction") == "pan-y"
    page.locator("canvas").click()
    page.mouse.wheel(0, -100)
    page.wait_for_function(f"() => {zoom} > 1")


def test_a_swipe_over_the_map_scrolls_the_page(open_page, topic_model):
    page = open_page(report_html(topic_model), 360, 740, is_mobile=True, has_touch=True)
    page.locator("canvas").scroll_into_view_if_needed()
    before, box = page.evaluate("scrollY"), page.locator("canvas").bounding_box()
    session = page.context.new_cdp_session(page)
    for kind, down in (("touchStart", 250), ("touchMove", 200), ("touchMove", 100)):
        finger = {"x": 180, "y": box["y"] + down}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    page.wait_for_function(f"() => scrollY > {before} + 50")


def test_an_embedder_shows_the_neighbours_of_common_words(open_page):
    model = TextEmbedder(epochs=2, threads=1).fit(sentences(300))
    page = open_page(report_html(model), width=360)
    word = texts_of(page, ".neighbours b")[0]
    assert texts_of(page, ".neighbours .chip")[0] == model.vectors.most_similar(word)[0][0]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    name = page.locator(".neighbours b").first
    height = name.bounding_box()["height"]
    name.evaluate("(one) => one.textContent = 'corresponding'")
    assert name.bounding_box()["height"] == height
    with pytest.raises(LexloomError, match="takes no data"):
        report_html(model, ["he may"])


def test_a_textbook_classifier_keeps_its_label_colours():
    model = TextClassifier(**CLASSIC_CLASSIFIER, threads=1).fit(*PHRASES)
    assert [text.get_text() for text in plot_map(model).legends[0].texts] == [
        "negative",
        "positive",
    ]
    assert "Colours show the label" in report_html(model)


def test_an_early_stop_is_explained(topic_model, monkeypatch):
    monkeypatch.setitem(topic_model.options_, "epochs", 999)
    assert "Up to 999 were planned" in report_html(topic_model)


def test_nothing_is_wider_than_a_phone(open_page, many_labels, grammar_model):
    for html in (many_labels, report_html(grammar_model, ["x" * 500, *sentences(30)])):
        page = open_page(html, width=360)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_words_labels_and_titles_stay_text(open_page):
    texts = [f"{word} {word} {word} {word}" for word in MARKUP] * 5
    options = {"tokenizer": "whitespace", "epochs": 5, "min_count": 1, "threads": 1}
    classifier = TextClassifier(**options).fit(texts, MARKUP * 5)
    for html in (
        report_html(classifier, texts, MARKUP[::-1] * 5, title="</title><b>"),
        report_html(LanguageModel(**options).fit(texts), texts, title="</title><b>"),
    ):
        page = open_page(html)
        assert page.title() == page.inner_text("h1") == "</title><b>"
        assert set(texts_of(page, ".shaded span")) - {"¶"} == set(MARKUP)
        assert page.locator("[onerror], [onclick], img:not([src^='data:'])").count() == 0


def test_a_language_model_shows_its_writing_and_what_surprised_it(open_page, grammar_model):
    odd = "york boats the might of"
    page = open_page(report_html(grammar_model, [*sentences(60, seed=1), "", odd, odd]))
    assert texts_of(page, "#surprise .shaded")[0] == f"{odd} ¶"
    assert texts_of(page, "#surprise .shaded").count(f"{odd} ¶") == 1
    assert texts_of(page, "#surprise .place")[0] == "texts[61]"
    assert page.locator(".suggestions li").count() == page.locator(".generated li").count() == 8
    assert page.evaluate("[...document.images].map((one) => one.naturalWidth > 0)") == [True] * 2


def test_without_data_the_page_says_what_data_would_add(topic_model, grammar_model):
    classifier, language_model = report_html(topic_model), report_html(grammar_model)
    assert "Data would add scores" in classifier and "Strongest features" in classifier
    assert "Data would add its perplexity" in language_model and "Generated" in language_model
    assert 'id="mistakes"' not in classifier and 'id="surprise"' not in language_model


def test_a_multi_label_text_is_a_mistake_only_if_its_likeliest_label_is_not_given(tag_model):
    texts, labels = tagged(40, seed=1)
    html = report_html(tag_model, [*texts, "rain", "goal"], [*labels, ["food", "new"], []])
    assert sorted(re.findall(r"texts\[(\d+)\]", html)) == ["40", "41"]
    assert "Precision at 1" in html and "1 label that the model lacks" in html


@pytest.mark.parametrize("options", [{}, CLASSIC_CLASSIFIER])
@pytest.mark.parametrize("kind", [str, int, bool])
def test_ten_phrases_are_enough(options, kind):
    texts, labels = PHRASES[0], [kind(label == "positive") for label in PHRASES[1]]
    model = TextClassifier(**options, threads=1).fit(texts, labels)
    html = report_html(model, [*texts, "", "so " * 9 + "poor"], labels[::-1] + labels[4:6])
    assert "Scored on 12 texts" in html and "texts[0]" in html


def test_a_model_trained_on_windows_takes_windows_or_text():
    inputs = np.random.default_rng(0).integers(0, 6, (200, 3))
    model = LanguageModel(epochs=2, threads=1).fit_windows(inputs, inputs[:, 0], list("abcdef"))
    html = report_html(model, windows=(inputs, inputs[:, 0]))
    assert f"{model.evaluate_windows(inputs, inputs[:, 0]).accuracy:.1%}" in html
    assert "Most surprising windows" in html and "inputs[" in html
    assert '<span class="unscored">zzz</span>' in report_html(model, ["a zzz b", "zzz"])
    assert "Generated text" in report_html(model)


def test_much_data_and_long_texts_give_a_small_page(monkeypatch, topic_model, grammar_model):
    monkeypatch.setattr("lexloom.viz.report.classifier._MOST_ROWS", 500)
    html = report_html(topic_model, ["rain cloud " * 100] * 2000, ["food"] * 2000)
    assert "a random 500 of 2,000 texts" in html and "first 100 of 500 mistakes" in html
    assert len(html) < 1_000_000
    html = report_html(grammar_model, iter(["he may see " * 50_000]))
    assert "1 cut at 100,000 characters" in html and len(html) < 200_000


def test_the_same_model_and_data_give_the_same_file(tmp_path, grammar_model):
    for name in ("a.html", "b.html"):
        save_report(grammar_model, tmp_path / name, [*sentences(9), "half a pair \ud800"])
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        ("topic_model", {"texts": ["rain"]}, "needs labels"),
        ("topic_model", {"labels": ["food"]}, "no texts"),
        ("topic_model", {"texts": ["a", "b"], "labels": ["food"]}, "2 texts but 1 labels"),
        ("topic_model", {"texts": ["a", None], "labels": ["food"] * 2}, r"texts\[1\] is None"),
        ("topic_model", {"texts": ["a"], "labels": ["other"]}, "nothing in common"),
        ("topic_model", {"texts": [], "labels": []}, "holds no text"),
        ("topic_model", {"windows": ([[0]], [0])}, "needs a language model"),
        ("grammar_model", {"texts": "test.txt"}, "a list belongs here"),
        ("grammar_model", {"texts": ["a"], "labels": ["b"]}, "takes no labels"),
        ("grammar_model", {"texts": [" "]}, "holds no text"),
        ("grammar_model", {"windows": [[0]]}, "is a pair"),
    ],
)
def test_bad_data_is_refused_and_nothing_is_written(request, tmp_path, model, data, message):
    with pytest.raises(LexloomError, match=message):
        save_report(request.getfixturevalue(model), tmp_path / "report.html", **data)
    assert list(tmp_path.iterdir()) == []


def test_a_report_needs_a_trained_model_and_an_html_name(tmp_path, topic_model):
    with pytest.raises(LexloomError, match="not trained"):
        report_html(TextClassifier())
    with pytest.raises(LexloomError, match="not WordVectors"):
        report_html(topic_model.vectors)
    with pytest.raises(LexloomError, match=r"\.html"):
        save_report(topic_model, tmp_path / "report.pdf")


def test_the_map_finds_the_chinese_words_that_the_page_lists(open_page):
    model = TextClassifier(threads=1).fit(
        ["很难吃", "很好吃", "不难"] * 9, ["no", "yes", "yes"] * 9
    )
    page = open_page(report_html(model))
    assert "难吃" in texts_of(page, ".labels .chip")
    page.fill(".map-search input", "难吃")
    page.keyboard.press("Enter")
    assert texts_of(page, ".map-panel h2") == ["难吃"]
    assert texts_of(page, ".map-panel .note")[0].startswith("Favours no.")
