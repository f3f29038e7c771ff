"""What only one or two texts of a large set hold is on no page and in no figure."""

import pytest
from corpora import topics

import lexloom
from lexloom.viz import lay_out, map_html, report_html

SECRETS = ["4111111111111111", "qzxuser"]


@pytest.fixture(
    scope="module", params=["classifier", "embedder", "language model", "split at spaces"]
)
def model(request, tmp_path_factory):
    texts, labels = topics(600)
    texts[:2] = [f"{SECRETS[0]} , {SECRETS[1]} , " * 20] * 2
    path, options = tmp_path_factory.mktemp("private") / "model", {"min_count": 1, "threads": 1}
    if request.param == "classifier":
        lexloom.TextClassifier(**options).fit(texts, labels).save(path)
    elif request.param == "embedder":
        lexloom.TextEmbedder(epochs=1, **options).fit(texts).save(path)
    else:
        tokenizer = "whitespace" if request.param == "split at spaces" else "unicode"
        lexloom.LanguageModel(tokenizer=tokenizer, epochs=3, **options).fit(texts).save(path)
    return lexloom.load(path)


def test_a_report_and_a_map_leave_it_out(model):
    assert all(secret in model.vectors for secret in SECRETS)
    few = model.vectors.select([*SECRETS, "rain"])
    for page in (report_html(model), map_html(model.vectors), map_html(few)):
        assert "rain" in page and not any(secret in page for secret in SECRETS)


def test_a_prompt_from_the_data_is_not_completed_with_it(model):
    if model.kind == "language_model":
        assert model.suggest(f"{SECRETS[0]} ,", 1, "qz", rare_words=True)[0][0] == SECRETS[1]
        page = report_html(model, [f"{SECRETS[0]} , rain"])
        assert f"<b>{SECRETS[0]}" in page and SECRETS[1] not in page


def test_a_word_that_is_asked_for_is_drawn(model):
    assert lay_out(model, SECRETS).words == SECRETS


def test_a_small_set_shows_every_word():
    model = lexloom.TextClassifier(threads=1).fit(["red apple", "blue sky"], ["fruit", "weather"])
    assert len(lay_out(model, 10).words) == 4
