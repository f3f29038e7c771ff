import json
import os

import numpy as np
import pytest
from corpora import TOPICS, rated, sentences, tagged, topics
from corpus_files import contents, records
from dataset_files import write
from fasttext_files import labelled, trained

from lexloom import LanguageModel, LexloomError, TextRegressor, filter_corpus, load, read_dataset
from lexloom.corpus import arrays, top_share

pytestmark = pytest.mark.usefixtures("small_blocks")


def write_shards(folder, texts, count):
    for shard, ids in enumerate(np.array_split(range(len(texts)), count)):
        lines = (json.dumps({"id": at, "text": texts[at]}) + "\n" for at in ids.tolist())
        write(folder / f"{shard}.jsonl", "".join(lines))
    return folder


def kept_ids(out):
    files = sorted(out.glob("*.jsonl")) if out.is_dir() else [out]
    return [row["id"] for file in files for row in records(file)]


@pytest.mark.parametrize("seed", range(8))
def test_it_keeps_what_a_sort_would(topic_model, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(arrays, "_BLOCK_VALUES", 16)
    random = np.random.default_rng(seed)
    choices = topics([3, 200][seed % 2], seed=seed)[0]  # Three texts make many ties.
    texts = random.choice(choices, 200).tolist()
    folder = write_shards(tmp_path / "in", texts, random.integers(1, 6))
    out, places = tmp_path / ["out", "out.jsonl"][seed // 4], int(random.integers(1, 201))
    counts = filter_corpus(
        topic_model, folder, out, label="food", keep_top=places / 200, threads=seed % 3 + 1
    )
    scores = topic_model.predict_proba(texts)[:, topic_model.label_index("food")]
    best = np.argsort(-scores, kind="stable")[:places]
    assert kept_ids(out) == sorted(best)
    assert (counts.read, counts.kept, counts.cutoff) == (200, places, scores[best[-1]])
    assert not [*tmp_path.rglob("*.npy"), *tmp_path.rglob("*.tmp")]


@pytest.mark.parametrize("offset", [0, -3, -100, 1.7e9])
@pytest.mark.parametrize("places", [2, 70])
def test_a_regressor_ranks_by_unclipped_scores_on_any_scale(tmp_path, offset, places):
    texts, scores = rated(300)
    model = TextRegressor().fit(texts, np.add(scores, offset))
    texts = [*topics(90, seed=3)[0], *(" ".join(TOPICS["food"][:6] * n) for n in range(1, 11))]
    folder, out = write_shards(tmp_path / "in", texts, 3), tmp_path / "out"
    counts, scored = (
        filter_corpus(model, folder, out, keep_top=places / 100),
        model.score_texts(texts),
    )
    best = np.argsort(-scored.unclipped)[:places]
    assert scored.scores[best[0]] == scored.scores[best[1]]
    assert (kept_ids(out), counts.cutoff) == (sorted(best), scored.scores[best[-1]])


def test_the_most_fluent_are_kept_but_never_a_flawed_text(grammar_model, tmp_path):
    texts = [*sentences(38, seed=4), "", ". " * 80]
    folder, out = write_shards(tmp_path / "in", texts, 3), tmp_path / "out"
    counts = filter_corpus(grammar_model, folder, out, keep_top="25%")
    scores = grammar_model.perplexity(texts[:38])
    tokens = np.array([len(text.split()) + 1 for text in texts[:38]])
    costs = (tokens * np.log(scores) + 5 * np.log(len(grammar_model.vocabulary_))) / (tokens + 5)
    assert sorted(costs[kept_ids(out)]) == pytest.approx(sorted(costs)[:10], rel=1e-4)
    assert counts.cutoff == pytest.approx(scores[kept_ids(out)].max(), rel=1e-4)
    assert counts.dropped_by_reason == {"no letters": 2, "outside the top share": 28}


def test_a_short_stock_phrase_does_not_outrank_fluent_sentences(tmp_path):
    options = {"dim": 16, "hidden": 32, "epochs": 8, "batch_size": 32, "learning_rate": 0.01}
    model = LanguageModel(**options, threads=1).fit(sentences(200) + ["thank you"] * 200)
    texts = ["thank you", *sentences(39, seed=4)]
    assert model.perplexity(texts).argmin() == 0
    out = tmp_path / "out.jsonl"
    filter_corpus(model, write_shards(tmp_path / "in", texts, 1), out, keep_top="10%")
    assert len(kept_ids(out)) == 4 and 0 not in kept_ids(out)


def kept_in_both_orders(model, tmp_path, texts, **options):
    for name, order in {"forward": texts, "reversed": texts[::-1]}.items():
        out = tmp_path / f"{name}.jsonl"
        counts = filter_corpus(model, write_shards(tmp_path / name, order, 3), out, **options)
        yield sorted(order[at] for at in kept_ids(out)), counts


def test_probabilities_that_saturate_are_still_ranked(tmp_path):
    model = load(trained("one-vs-all")[1])
    texts = sorted({" ".join(text.split()[:3]) for text in labelled(800)[0]})
    column = model.label_index("0")
    odds = np.concatenate(model.map_verdicts(texts, lambda one: one.log_odds()[:, column]))
    places = int((model.predict_proba(texts)[:, column] >= 1).sum()) // 2
    assert places > 5
    options = {"label": "0", "keep_top": places / len(texts)}
    for kept, counts in kept_in_both_orders(model, tmp_path, texts, **options):
        assert (kept, counts.tied) == (sorted(texts[at] for at in np.argsort(-odds)[:places]), 0)


def test_true_ties_are_counted_and_not_broken_by_file_order(topic_model, tmp_path):
    texts = ["rain"] * 20 + ["bread" + " " * spaces for spaces in range(20)]
    (first, counts), (second, _) = kept_in_both_orders(
        topic_model, tmp_path, texts, label="food", keep_top=0.25
    )
    assert first == second and len(first) == 10
    assert counts.tied == 20 and "20 records tied" in counts.summary()
    for _ in range(2):  # The second run skips each shard.
        counts = filter_corpus(
            topic_model, tmp_path / "forward", tmp_path / "out", label="food", keep_top=0.25
        )
        assert counts.tied == 20


@pytest.mark.parametrize("labels", [["food", "sport"], ["food", "sport", "weather"]])
def test_exclusive_labels_are_ranked_by_their_sum(topic_model, tmp_path, labels):
    texts, out = tagged(100, seed=2)[0], tmp_path / "out.jsonl"
    folder = write_shards(tmp_path / "in", texts, 2)
    counts = filter_corpus(topic_model, folder, out, label=labels, keep_top=0.4)
    sums = topic_model.predict_proba(texts)[:, : len(labels)].sum(axis=1)
    assert sorted(sums[kept_ids(out)]) == pytest.approx(sorted(sums)[60:], abs=1e-6)
    assert counts.cutoff == pytest.approx(sorted(sums)[60], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"keep_top": "100%"}, [0, 2]),
        ({"keep_top": "100%", "min_probability": 0.5}, [2]),
        ({"keep_top": "1%"}, []),
    ],
)
def test_a_share_is_not_filled_with_records_that_fail(topic_model, tmp_path, options, ids):
    folder, out = write_shards(tmp_path / "in", ["rain", "", "bread", "?"], 5), tmp_path / "out"
    counts = filter_corpus(topic_model, folder, out, label="food", **options)
    assert (kept_ids(out), counts.read, counts.cutoff is None) == (ids, 4, not ids)


def test_bad_records_do_not_shift_the_scores(topic_model, tmp_path):
    path = write(tmp_path / "in.csv", "id,text\n" + "1,rain\n1,2,3\n2,bread\n" * 50)
    out, aside = tmp_path / "out.csv", tmp_path / "bad.jsonl"
    counts = filter_corpus(topic_model, path, out, label="food", keep_top=0.5, bad_records=aside)
    assert read_dataset(out).texts == ["bread"] * 50
    assert counts.set_aside == len(records(aside)) == 50


def test_shards_are_skipped_only_while_every_input_is_unchanged(topic_model, shards, tmp_path):
    def run(out="out"):
        return filter_corpus(topic_model, shards, tmp_path / out, label="food", keep_top=0.1)

    first, again = run(), run()
    assert (again.skipped_shards, again.kept, again.cutoff) == (4, 24, first.cutoff)
    (tmp_path / "out/b.jsonl").unlink()
    assert (run().skipped_shards, run("same").kept) == (3, 24)
    assert contents(tmp_path / "out") == contents(tmp_path / "same")
    write(shards / "a.jsonl", '{"text": "rain"}\n' * 260)
    assert (run().skipped_shards, run().kept) == (0, 44)
    (shards / "a.jsonl").unlink()
    with pytest.raises(LexloomError, match="not to mix"):
        run()


@pytest.mark.parametrize("changed", ["rain\nbread\nsoup\n", "rain\n"])
def test_an_input_that_changes_between_the_passes_is_an_error(
    topic_model, tmp_path, monkeypatch, changed
):
    path = write(tmp_path / "in.txt", "bread\nrain\n")
    monkeypatch.setattr(top_share, "bisect_left", lambda *_, key: write(path, changed) and 0)
    with pytest.raises(LexloomError, match="changed after it was ranked"):
        filter_corpus(topic_model, path, tmp_path / "out.txt", label="food", keep_top=0.5)
    assert contents(tmp_path).keys() == {"in.txt"}


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_named_pipe_is_refused(topic_model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(LexloomError, match="pipe can be read only once"):
        filter_corpus(topic_model, pipe, tmp_path / "out.txt", label="food", keep_top=0.5)
