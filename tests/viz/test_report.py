import io
import re

import numpy as np
import pytest
from click.testing import CliRunner
from corpora import CLASSIC_CLASSIFIER, PHRASES, sentences, tagged, topics
from matplotlib.image import imread

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder
from lexloom.cli.commands.eval import command as eval_command
from lexloom.datasets.dataset import stream_dataset
from lexloom.viz import plot_map, report_html, save_report

MARKUP = ["</script>", "<img/src=x/onerror=alert(1)>", "a<b&c", "<!--", '"onclick="alert(1)', "猫"]


def mislabelled():
    texts, labels = topics(60, seed=1)
    texts[7], labels[7] = "The Thunder and RAIN, today", "food"
    return texts, labels


def texts_of(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


def open_word(page, word):
    page.fill(".map-search input", word)
    page.keyboard.press("Enter")
    return page.text_content(".map-panel .note")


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


def test_the_map_gives_a_word_the_models_answer_and_that_labels_colour(open_page, topic_model):
    page = open_page(report_html(topic_model))
    for word in ("cheese", "today", "the", "very"):
        label, probability = topic_model.predict([word])[0], topic_model.predict_proba([word]).max()
        assert f"the model labels it {label}, at {probability:.1%}." in open_word(page, word)
        page.fill(".map-search input", word)
        on_map = page.locator(".map-panel .dot").first
        in_table = page.locator(f".labels th:has-text('{label}') .dot")
        colour = "(dot) => dot.style.background"
        assert on_map.evaluate(colour) == in_table.evaluate(colour)


def test_with_two_labels_neighbours_are_called_words_of_like_weight(open_page):
    page = open_page(report_html(TextClassifier(threads=1).fit(*topics(100, labels=2))))
    note = open_word(page, "cheese")
    assert "words of like weight" in note and "similarity" not in note
    assert {figure[-1] for figure in texts_of(page, ".map-panel li span")} == {"%"}


def test_the_thresholds_are_those_of_eval(open_page, topic_model, tmp_path):
    texts, labels = topics(150, seed=3)
    texts += ["rain bread", "goal frost today", "soup match", "the very"] * 6
    labels += ["sport", "food", "weather", "food"] * 6
    labels[0] = "sport"
    paths = [str(tmp_path / name) for name in ("model", "test.txt")]
    topic_model.save(paths[0])
    (tmp_path / "test.txt").write_text("".join(map("__label__{} {}\n".format, labels, texts)))
    expected = []
    for percent in (90, 95, 99):
        said = CliRunner().invoke(eval_command, [*paths, "--precision", f"0.{percent}"]).stdout
        found = re.search(r"--threshold (\S+)\. It answers (\S+%)", said)
        expected += [f"{percent}%", *(found.groups() if found else ("none is sure to", "–"))]
    page = open_page(report_html(topic_model, texts, labels))
    assert texts_of(page, ".thresholds td") == expected and expected.count("–") == 1


def test_the_filter_searches_whole_texts_counts_them_and_shows_more(open_page, topic_model):
    texts = ["rain cloud " * 50 + ("a Zombie" if at % 5 == 0 else "") for at in range(150)]
    page = open_page(report_html(topic_model, texts, ["food"] * 150))
    page.click("#mistakes .more")
    assert page.locator("#mistakes li:visible").count() == 62
    page.fill("#mistakes .filter", "zombie")
    assert texts_of(page, "#mistakes .count") == ["30 of 150 mistakes"]
    assert texts_of(page, "#mistakes .place:visible") == [f"texts[{at}]" for at in range(0, 60, 5)]
    page.click("#mistakes .more")
    assert ["a Zombie" in one for one in texts_of(page, ".match:visible")] == [True] * 30
    assert page.is_hidden("#mistakes .more")
    page.fill("#mistakes .filter", "predicted")
    assert texts_of(page, "#mistakes .count") == ["0 of 150 mistakes"]


@pytest.mark.parametrize(("limit", "value"), [("_MOST_LISTED", 4), ("_MOST_LISTED_CHARACTERS", 19)])
def test_the_page_says_how_many_mistakes_it_leaves_out(monkeypatch, topic_model, limit, value):
    monkeypatch.setattr(f"lexloom.viz.report.classifier.{limit}", value)
    html = report_html(topic_model, ["rain"] * 9, ["food"] * 9)
    assert "holds the 4 most confident, and leaves out the other 5" in html


def test_files_are_named_apart_and_skipped_rows_are_counted(open_page, topic_model, tmp_path):
    paths = [tmp_path / "sets" / name / "test.csv" for name in "ab"]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text("text,label\nrain,food\ngoal,\n")
    html = report_html(topic_model, stream_dataset(paths, purpose="labelled"))
    page = open_page(html)
    assert texts_of(page, ".place") == ["sets/a/test.csv, row 2", "sets/b/test.csv, row 2"]
    said = "Read from sets/a/test.csv, sets/b/test.csv. Skipped 2 rows without a label."
    assert said in page.inner_text(".data") and str(tmp_path) not in html


def test_the_corner_of_the_matrix_covers_the_names_that_scroll_under_it(open_page, many_labels):
    page = open_page(many_labels, width=360)
    assert page.locator(".confusion thead td").evaluate("""(corner) => {
        corner.scrollIntoView({ block: "center" });
        corner.closest(".scroll").scrollLeft = 300;
        const { left, bottom, width } = corner.getBoundingClientRect();
        const onTop = (x) => document.elementFromPoint(left + x, bottom - 20);
        return [...Array(Math.floor(width) - 2).keys()].every((x) => onTop(x + 1) === corner);
    }""")


def test_a_dark_system_gets_a_dark_page_map_and_pictures(open_page, topic_model):
    page = open_page(report_html(topic_model), color_scheme="dark")
    for part in (".masthead", "canvas", "img >> nth=0"):
        lightness = imread(io.BytesIO(page.locator(part).screenshot()))[..., :3].mean(axis=2)
        assert np.median(lightness) < 0.15 and lightness.max() > 0.6


def test_hundreds_of_labels_are_cut_down_and_the_page_says_so(open_page, many_labels):
    page = open_page(many_labels)
    assert page.locator(".confusion tbody tr").count() == 80
    assert texts_of(page, ".confusion thead th")[-1] == "170 other labels"
    assert "200 commonest of 250" in page.inner_text("#labels header")
    assert len(many_labels) < 600_000


def test_labels_can_be_sorted_and_filtered(open_page, many_labels):
    page = open_page(many_labels)
    page.click("#labels button:text-is('Label')")
    assert texts_of(page, ".labels tbody th:visible")[:2] == ["label_0", "label_1"]
    for _ in range(2):
        page.click("#labels button:text-is('F1')")
    assert texts_of(page, ".labels .f1")[0] == "100.0%"
    page.fill("#labels .filter", "LABEL_123")
    assert texts_of(page, ".labels tbody th:visible") == ["label_123"]
    page.fill("#mistakes .filter", "no such text")
    assert texts_of(page, "#mistakes .count")[0].startswith("0 of ")


def test_the_table_says_what_a_label_is_taken_for_and_explains_its_scores(open_page, topic_model):
    page = open_page(report_html(topic_model, *mislabelled()))
    assert texts_of(page, ".labels tr:has(th bdi:text('food')) .taken") == ["weather (1 text)"]
    assert texts_of(page, "#labels header b") == ["Precision", "recall", "F1", "Taken for"]


def test_filters_find_rows_past_those_that_are_shown(open_page, topic_model, many_labels):
    page = open_page(many_labels)
    assert page.locator(".labels tbody tr:visible").count() == 12
    page.fill("#labels .filter", "label 99")
    assert texts_of(page, ".labels tbody th:visible")[0] == "label_99"
    page.fill("#labels .filter", "label")
    assert texts_of(page, "#labels .count") == ["250 of 250 labels"]
    page = open_page(report_html(topic_model, ["rain cloud"] * 120 + ["rain qq"], ["food"] * 121))
    assert page.locator("#mistakes li:visible").count() == 12
    page.fill("#mistakes .filter", "texts[119]")
    assert texts_of(page, "#mistakes li:visible .text") == ["rain cloud"]


def test_keys_reach_every_cell_and_the_names_stay_in_view(open_page, many_labels):
    page = open_page(many_labels, height=600)
    page.focus(".confusion .scroll")
    page.locator(".confusion tbody tr:nth-last-child(3) td").first.dispatch_event("pointerdown")
    for key in ["ArrowDown"] * 4 + ["ArrowRight"]:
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


def test_the_wheel_always_scrolls_the_page(open_page, many_labels):
    page = open_page(many_labels)
    open_word(page, "word7")
    page.click(".map-legend")
    page.click(".map-panel .more")
    page.click("[data-zoom='2']")
    page.locator("canvas").click()
    for part in ("canvas", ".map-panel li", ".labels td", ".confusion tbody td", "#mistakes li"):
        page.locator(part).first.hover()
        before = page.evaluate("scrollY")
        page.mouse.wheel(0, 60)
        page.wait_for_function(f"() => scrollY > {before} + 30")
    assert page.evaluate("document.querySelector('.word-map').view.camera.zoom") == 2
    assert page.locator("canvas").evaluate("(one) => getComputedStyle(one).touchAction") == "pan-y"


def test_a_swipe_over_a_zoomed_map_scrolls_the_page(open_page, touch, topic_model):
    page = open_page(report_html(topic_model), 360, 740, is_mobile=True, has_touch=True)
    page.tap("[data-zoom='2']")
    page.locator("canvas").scroll_into_view_if_needed()
    before, box = page.evaluate("scrollY"), page.locator("canvas").bounding_box()
    touch(page, *([(180, box["y"] + down)] for down in (250, 200, 100)))
    page.wait_for_function(f"() => scrollY > {before} + 50")


def test_an_embedder_shows_the_neighbours_of_common_words(open_page):
    model = TextEmbedder(epochs=2, threads=1).fit(sentences(300))
    page = open_page(report_html(model), width=360)
    word = texts_of(page, ".neighbours b")[0]
    assert texts_of(page, ".neighbours .chip")[0] == model.vectors.most_similar(word)[0][0]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    name = page.locator(".neighbours b").first
    height = name.bounding_box()["height"]
    name.evaluate("(one) => one.textContent = 'corresponding'")
    assert name.bounding_box()["height"] == height
    assert "so chance is 50%" in page.inner_text("#training header")
    with pytest.raises(LexloomError, match="takes no data"):
        report_html(model, ["he may"])


def test_a_textbook_classifier_keeps_its_label_colours():
    model = TextClassifier(**CLASSIC_CLASSIFIER, threads=1).fit(*PHRASES)
    assert [text.get_text() for text in plot_map(model).legends[0].texts] == [
        "negative",
        "positive",
    ]
    assert "Colours show each word&#39;s label" in report_html(model)


def test_a_report_on_the_training_data_says_so(open_page, monkeypatch, topic_model):
    monkeypatch.setattr("lexloom.viz.report.classifier.MOST_ROWS", 50)
    texts, labels = topics(300)
    page = open_page(report_html(topic_model, texts[::-1], labels[::-1]))
    assert page.inner_text(".caution").startswith(
        "This is the very data that the model was trained"
    )
    assert "a random 50 of 300 texts" in page.inner_text(".summary")
    assert "This is not the very data" in report_html(topic_model, texts[1:], labels[1:])


def test_the_page_gives_the_one_reason_why_training_stopped(open_page):
    model = LanguageModel(epochs=10**6, time_limit=0.2, valid_fraction=0, threads=1)
    said = open_page(report_html(model.fit(sentences(300)))).inner_text("#training header")
    assert "Training stopped at its time limit." in said and "interrupted" not in said


@pytest.mark.parametrize(
    ("stopped", "said"),
    [
        ("finished", "ran to its end"),
        ("no improvement", "no longer improved"),
        ("interrupted", "was interrupted"),
        (None, "does not record why"),
    ],
)
def test_each_reason_for_stopping_has_its_sentence(monkeypatch, topic_model, stopped, said):
    info = topic_model.info() | {"stopped": stopped}
    monkeypatch.setattr(TextClassifier, "info", lambda _: info)
    assert said in report_html(topic_model)


def test_nothing_is_wider_than_a_phone(open_page, many_labels, grammar_model):
    for html in (many_labels, report_html(grammar_model, ["x" * 500, *sentences(30)])):
        page = open_page(html, width=360)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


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
    page = open_page(
        report_html(grammar_model, [*sentences(60, seed=1), "", odd, odd, f" {odd.upper()}"])
    )
    assert texts_of(page, "#surprise .shaded")[0] == f"{odd} ¶"
    assert texts_of(page, "#surprise .shaded").count(f"{odd} ¶") == 1
    lines = [line.lower() for line in texts_of(page, ".shaded, .writing b")]
    assert len(lines) == len(set(lines))
    measures = ["Perplexity", "Accuracy", "Cross-entropy", "Unknown words"]
    assert texts_of(page, ".measures b") == measures
    assert texts_of(page, "#surprise .place")[0] == "texts[61]"
    assert page.locator(".suggestions").count() == page.locator(".generated").count() == 8
    assert page.evaluate("[...document.images].map((one) => one.naturalWidth > 0)") == [True] * 2


def test_without_data_the_page_says_what_data_would_add(topic_model, grammar_model):
    classifier, language_model = report_html(topic_model), report_html(grammar_model)
    assert "Data would add scores" in classifier and "Strongest features" in classifier
    assert "Data would add its perplexity" in language_model and "continuation" in language_model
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
    assert "continuation" in report_html(model)


def test_much_data_and_long_texts_give_a_small_page(monkeypatch, topic_model, grammar_model):
    monkeypatch.setattr("lexloom.viz.report.classifier.MOST_ROWS", 500)
    monkeypatch.setattr("lexloom.viz.report.classifier._MOST_LISTED_CHARACTERS", 150_000)
    html = report_html(topic_model, ["rain cloud " * 100] * 2000, ["food"] * 2000)
    assert "a random 500 of 2,000 texts" in html and "500 mistakes" in html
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
    assert texts_of(page, ".map-panel .note")[0].startswith("On its own, the model labels it no,")


def test_data_with_several_labels_gets_precision_at_1_from_any_model(topic_model):
    several, single = (report_html(topic_model, *data(30)) for data in (tagged, topics))
    precision = topic_model.evaluate(*tagged(30)).precision_at_1
    assert f"<dt>Precision at 1</dt><dd><b>{precision:.1%}</b>" in several
    assert "<dt>Accuracy</dt>" not in several and "Precision at 1" not in single
