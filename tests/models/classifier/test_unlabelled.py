"""Unlabelled text and a teacher help where they can, and are left out where they cannot."""

import json
import logging
import os
import pickle
import random
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from model_files import saved_bytes
from numpy.testing import assert_allclose

from lexloom import LexloomError, TextClassifier, load, pick
from lexloom.models.classifier.calibration import Sample
from lexloom.models.classifier.unlabelled import self_training
from lexloom.models.classifier.unlabelled import teacher as teacher_module
from lexloom.models.classifier.unlabelled.covariate_shift import were_picked
from lexloom.models.classifier.unlabelled.encoder import SentenceEncoder
from lexloom.models.classifier.unlabelled.selection import label_shift
from lexloom.models.classifier.unlabelled.self_training import _gain
from lexloom.models.text_vectors import unit_rows

ENCODER = "Xenova/all-MiniLM-L6-v2"
PLAIN = {"subwords": False, "threads": 1}


def subjects(count, seed, labels=3, several=False):
    """Each subject has 150 words, of which a few labelled texts show only some."""
    chance = random.Random(seed)
    given = [chance.sample(range(labels), 1 + several) for _ in range(count)]

    def words(label):
        return [f"w{chance.randrange(150) * labels + label}" for _ in range(3)]

    def text(own):
        filler = [f"f{chance.randrange(40)}" for _ in range(5)]
        return " ".join(filler + [word for label in own for word in words(label)])

    return list(map(text, given)), [[f"s{k}" for k in own] if several else own[0] for own in given]


def knowing(texts):
    """A teacher that knows each word's subject."""
    ids = [[int(word[1:]) % 3 for word in text.split() if word[0] == "w"] for text in texts]
    return np.array([np.bincount(own, minlength=3) for own in ids])


@pytest.mark.parametrize("task", [(2, False), (5, False), (5, True)], ids=str)
def test_unlabelled_text_improves_a_model_of_few_labels(task):
    few, test = subjects(15 * task[0], 0, *task), subjects(500, 1, *task)
    plain = TextClassifier(**PLAIN).fit(*few).evaluate(*test)
    model = TextClassifier(**PLAIN).fit(*few, unlabelled=iter(subjects(3000, 2, *task)[0]))
    scores = load(saved_bytes(model)).evaluate(*test)
    assert scores.precision_at_1 > plain.precision_at_1 + 0.1
    assert model.history_[-1]["valid_accuracy"] * len(few[0]) % 1 == pytest.approx(0, abs=1e-6)


def test_pseudo_labels_do_not_flatter_validation_or_calibration_when_labels_are_noisy():
    def noisy(count, seed):
        (texts, labels), chance = subjects(count, seed), random.Random(seed)
        return texts, [chance.randrange(3) if chance.random() < 0.4 else one for one in labels]

    model = TextClassifier(**PLAIN).fit(*noisy(200, 0), unlabelled=subjects(3000, 2)[0])
    accuracy = model.score(*noisy(1000, 1))
    assert model.history_[-1]["valid_accuracy"] == pytest.approx(accuracy, abs=0.08)
    confidence = model.predict_proba(subjects(1000, 1)[0]).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy, abs=0.08)


@pytest.mark.parametrize("pool", [[], [" "], [f"x{n % 97} y{n % 89}" for n in range(500)]], ids=len)
def test_text_that_does_not_help_leaves_the_model_as_it_would_have_been(pool, caplog):
    few = subjects(300, 0)
    with caplog.at_level(logging.INFO, "lexloom"):
        model = TextClassifier(**PLAIN).fit(*few, unlabelled=pool)
    assert saved_bytes(model) == saved_bytes(TextClassifier(**PLAIN).fit(*few))
    assert "none is used" in caplog.text or "not used" in caplog.text


@pytest.mark.parametrize("more", [{"valid": subjects(100, 3)}, {"sample_weight": [1, 2, 0] * 20}])
def test_a_teacher_may_be_a_function_and_is_needed_only_to_train(more):
    model = TextClassifier(**PLAIN, teacher=knowing)
    model = load(saved_bytes(model.fit(*subjects(60, 0), unlabelled=subjects(900, 2)[0], **more)))
    assert model.score(*subjects(500, 1)) > 0.95
    assert model.teacher is None and model.options_["teacher"] is True
    total = sum(share for _, share in model.explain("w3 w7 f1", 0)) + model.baseline(0)
    logs = np.log(model.predict_proba(["w3 w7 f1"])[0].astype(float))
    assert total == pytest.approx(logs[0] - logs.mean(), rel=1e-3, abs=1e-3)


def test_a_teacher_is_not_used_where_the_labels_are_too_few_to_check_it(caplog):
    few, texts = subjects(15, 0), subjects(100, 1)[0]
    model = TextClassifier(**PLAIN, teacher=lambda texts: knowing(texts[::-1]))
    model.fit(*few, unlabelled=subjects(900, 2)[0])
    plain = TextClassifier(**PLAIN).fit(*few)
    assert_allclose(model.predict_proba(texts), plain.predict_proba(texts))
    assert "under 20 labelled texts" in caplog.text


def test_the_history_counts_true_labels_alone():
    model = TextClassifier(**PLAIN, teacher=knowing)
    model.fit(*subjects(47, 0), unlabelled=subjects(900, 2)[0])
    right = [record["accuracy"] * 47 for record in model.history_]
    assert model.steps_ > 900 and right == pytest.approx(np.round(right))


def test_a_model_pickles_whatever_function_taught_it():
    model = TextClassifier(**PLAIN, teacher=lambda texts: knowing(texts))
    model.fit(*subjects(45, 0), unlabelled=subjects(200, 2)[0])
    assert pickle.loads(pickle.dumps(model)).classify("w3") == model.classify("w3")


def test_a_run_with_pseudo_labels_resumes_to_the_same_bytes(tmp_path):
    def fit(**run):
        model = TextClassifier(**PLAIN, teacher=knowing)
        return model.fit(*subjects(45, 0), unlabelled=subjects(400, 2)[0], **run)

    def stop(progress):
        if progress.epoch == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(partial=tmp_path / "partial", progress=stop)
    assert saved_bytes(fit(partial=tmp_path / "partial", resume=True)) == saved_bytes(fit())


def test_the_teachers_work_is_capped(monkeypatch):
    monkeypatch.setattr(teacher_module, "_MOST_CHARACTERS", 8000)
    read = []
    model = TextClassifier(**PLAIN, teacher=lambda texts: read.extend(texts) or knowing(texts))
    model.fit(*subjects(45, 0), unlabelled=subjects(900, 2)[0])
    assert len(read) == 45 + 200
    assert model.score(*subjects(500, 1)) > 0.9


@pytest.mark.parametrize(
    ("teacher", "pool", "message"),
    [
        (knowing, None, "needs unlabelled"),
        (None, "one text", "unlabelled is one str"),
        (None, ["a", None], r"unlabelled\[1\]"),
        (3, ["a"], "teacher must be a path"),
        (lambda texts: [1.0] * len(texts), ["a"], r"the shape \(45,\)"),
        (lambda texts: np.full((len(texts), 2), np.nan), ["a"], "not finite"),
        ("no/such/folder", ["a"], "is not a folder, and the Hugging Face hub"),
        (Path(__file__).parent, ["a"], "not a sentence encoder"),
    ],
    ids=range(8),
)
def test_unusable_teachers_and_texts_are_refused(teacher, pool, message):
    with pytest.raises(LexloomError, match=message):
        TextClassifier(teacher=teacher).fit(*subjects(45, 0), unlabelled=pool)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(LexloomError, match=r"\[teacher\]"):
        TextClassifier(teacher=ENCODER).fit(*subjects(45, 0), unlabelled=["a"])


def test_a_real_encoder_teaches_words_that_no_labelled_text_has():
    words = {
        "animal": "dog cat horse cow sheep goat lion tiger wolf fox bear deer rabbit mouse zebra",
        "fruit": "apple pear plum cherry mango banana grape lemon melon peach fig kiwi lime berry",
        "city": "paris london berlin rome madrid tokyo cairo delhi vienna oslo lisbon dublin",
    }
    pairs = [(word, label) for label, own in words.items() for word in own.split()[:8]]
    new = [(word, label) for label, own in words.items() for word in own.split()[8:]]
    pool = [form.format(word) for word, _ in pairs + new for form in ("the {}", "a {}", "{} again")]
    model = TextClassifier(teacher=ENCODER, **PLAIN).fit(*zip(*pairs, strict=True), unlabelled=pool)
    assert model.score(*zip(*new, strict=True)) > 0.8


@pytest.fixture
def folder(tmp_path):
    files = ["*config.json", "tokenizer.json", "onnx/model.onnx"]
    source = snapshot_download(ENCODER, allow_patterns=files)
    return shutil.copytree(
        source, tmp_path / "encoder", copy_function=lambda a, b: Path(b).symlink_to(a)
    )


def test_an_encoders_own_pooling_and_length_are_followed(folder):
    texts = ["a red apple", "a red apple on a long wooden table", ""]
    mean = SentenceEncoder(str(folder), 1)
    assert_allclose(mean(texts)[0], mean(texts[:1])[0], atol=1e-4)
    (folder / "1_Pooling").mkdir()
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    short, cut, _ = SentenceEncoder(str(folder), 1)(texts)
    assert_allclose(cut, short, atol=1e-4)
    assert_allclose(short, mean(texts)[0], atol=1e-4)
    modes = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(modes))
    assert not np.allclose(SentenceEncoder(str(folder), 1)(texts)[0], short, atol=0.01)


def rewrite(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(json.dumps(content))


def test_an_encoder_reads_up_to_its_models_limit_and_no_further(folder):
    start = "red " * 200
    first, second = SentenceEncoder(str(folder), 1)([start + "apple " * 50, start + "war " * 50])
    assert not np.allclose(first, second, atol=0.01)
    unlimited = {"tokenizer_config.json": {"model_max_length": 10**30}}
    rewrite(folder, unlimited | {"config.json": {"max_position_embeddings": 514}})
    assert SentenceEncoder(str(folder), 1)(["red " * 600]).shape == (1, 384)
    rewrite(folder, {"config.json": {"max_position_embeddings": 1024}})
    with pytest.raises(LexloomError, match="Cannot use the teacher"):
        SentenceEncoder(str(folder), 1)(["red " * 600])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"1_Pooling/config.json": {"pooling_mode_max_tokens": True}}, "pools by max"),
        ({"1_Pooling/config.json": {"pooling_mode": ["cls", "mean"]}}, "pools by cls and mean"),
        ({"modules.json": [{"type": "models.Dense", "path": "2_Dense"}]}, "Dense layer"),
        (
            {
                "1_Pooling/config.json": {"include_prompt": False},
                "config_sentence_transformers.json": {
                    "prompts": {"query": "Find: "},
                    "default_prompt_name": "query",
                },
            },
            "without the prompt",
        ),
    ],
)
def test_an_encoder_that_cannot_be_followed_is_refused(folder, files, message):
    rewrite(folder, files)
    with pytest.raises(LexloomError, match=message):
        SentenceEncoder(str(folder), 1)


def test_telemetry_is_off_before_the_runtime_is_imported(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(LexloomError):
        SentenceEncoder(ENCODER, 1)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("weights", ["onnx/model.onnx_data", "model.onnx.data"])
def test_weights_beside_the_graph_are_downloaded(weights, folder, monkeypatch):
    asked = {}
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **how: asked.update(how) or folder
    )
    SentenceEncoder("some/encoder", 1)
    assert any(fnmatch(weights, pattern) for pattern in asked["allow_patterns"])


def test_a_damaged_encoder_is_refused(folder):
    (folder / "onnx/model.onnx").unlink()
    (folder / "onnx/model.onnx").write_text("<html>")
    with pytest.raises(LexloomError, match="Cannot use the teacher"):
        SentenceEncoder(str(folder), 1)


def test_pseudo_labels_that_win_a_few_answers_but_worsen_the_probabilities_are_not_used():
    truth = np.arange(1000)[:, None] % 2 == np.arange(2)

    def sample(*groups):
        """Groups of (texts, margin by which they are right)."""
        margins = np.repeat([margin for _, margin in groups], [count for count, _ in groups])
        return Sample((truth * margins[:, None]).astype("f"), truth, np.ones(1000, "f"))

    without = sample((700, 4), (150, 0.1), (150, -0.1))

    def gain(*groups, picked=False):
        return _gain(without, sample(*groups), np.ones(1000), False, picked)

    assert gain((700, 1), (170, 1), (130, -1)) is None
    assert gain((700, 4), (156, 0.1), (144, -0.1)) == pytest.approx(0.006)
    assert gain((700, 4), (156, 0.1), (144, -0.1), picked=True) is None
    assert gain((700, 4), (200, 0.1), (100, -0.1), picked=True) == pytest.approx(0.05)


def faint_pool(count, seed, share):
    """Two subjects, the first with that share of the texts. A fifth of the words mislead."""
    chance = random.Random(seed)
    given = [int(chance.random() >= share) for _ in range(count)]
    owners = ([label ^ (chance.random() < 0.2) for _ in range(6)] for label in given)
    return [" ".join(f"w{chance.randrange(400) * 2 + k}" for k in own) for own in owners], given


@pytest.mark.parametrize("share", [0.8, 0.95])
def test_a_skewed_pool_harms_neither_texts_like_it_nor_its_rare_label(share):
    gains, tests = [], [faint_pool(2000, 9, share), faint_pool(2000, 9, 0.5)]
    for seed in range(3):
        few, pool = faint_pool(200, seed, 0.5), faint_pool(3000, 5 + seed, share)[0]
        plain, helped = (TextClassifier(**PLAIN).fit(*few, unlabelled=one) for one in (None, pool))
        gains.append([helped.score(*test) - plain.score(*test) for test in tests])
    like_the_pool, balanced = np.mean(gains, axis=0)
    assert like_the_pool > -0.01 and balanced > -0.02


@pytest.mark.parametrize("share", [0.5, 0.8, 0.95])
def test_the_pools_label_shares_are_estimated(share):
    truth = np.arange(400)[:, None] % 2 == np.arange(2)
    right = np.random.default_rng(0).uniform(0.4, 1, (400, 1))
    validated = Sample(np.where(truth, right, 1 - right), truth, np.ones(400))
    first = right[::2].mean() * share + (1 - right[1::2].mean()) * (1 - share)
    shift = label_shift(validated, np.array([first, 1 - first]), picked=False)
    assert shift / 2 == pytest.approx([share, 1 - share], abs=0.02)
    shift = label_shift(validated, np.array([first, 1 - first]), picked=True)
    assert shift / 2 == pytest.approx([first, 1 - first], abs=0.02)


def test_a_near_miss_in_giving_the_unlabelled_texts_gets_a_hint():
    with pytest.raises(LexloomError, match=r"no unlabeled\. It takes unlabelled"):
        TextClassifier().fit(["a", "b"], [0, 1], unlabeled=["c"])
    with pytest.raises(LexloomError, match=r"such as its \.texts"):
        TextClassifier().fit(["a", "b"], [0, 1], unlabelled=SimpleNamespace(texts=["c"]))


def test_labelled_texts_that_stay_in_the_pool_change_nothing():
    few, pool = subjects(45, 0), subjects(3000, 2)[0]
    apart, mixed = (
        TextClassifier(**PLAIN).fit(*few, unlabelled=more) for more in (pool, few[0] + pool)
    )
    assert apart.steps_ > 900 and saved_bytes(mixed) == saved_bytes(apart)


def test_texts_that_cover_the_pool_are_told_from_a_random_sample():
    generator = np.random.default_rng(0)
    centres = generator.standard_normal((60, 30))
    pool = centres[generator.integers(60, size=2000)] + 0.3 * generator.standard_normal((2000, 30))
    assert were_picked(unit_rows(np.r_[centres, pool]), 60)
    assert not any(were_picked(unit_rows(generator.permutation(pool)), 60) for _ in range(10))
    assert not were_picked(unit_rows(np.r_[centres, pool[:100]]), 60)  # Too few to tell.


@pytest.fixture(scope="module")
def picked():
    """Three picks for each of 30 themes, in which half the words mislead; the pool; new texts."""

    def themes(count, seed):
        chance = random.Random(seed)
        given = chance.choices(range(30), k=count)

        def word(theme):
            theme = theme if chance.random() < 0.5 else chance.randrange(30)
            return f"t{theme}x{chance.randrange(30)}"

        return [" ".join(map(word, [theme] * 6)) for theme in given], given

    texts, labels = themes(4000, 0)
    rows = [one.index for one in pick(texts, 90)]
    return [texts[row] for row in rows], [labels[row] for row in rows], texts, themes(2000, 1)


def test_a_model_of_picked_texts_is_as_sure_as_it_is_right(picked, monkeypatch):
    def error():
        model = TextClassifier(**PLAIN).fit(*picked[:2], unlabelled=picked[2])
        return model.evaluate(*picked[3]).calibration_error

    allowed_for = error()
    monkeypatch.setattr(self_training, "were_picked", lambda *_: False)
    assert allowed_for < 0.08 and error() > 0.15


def test_a_saved_threshold_answers_the_same_texts_however_much_is_sharpened(picked, monkeypatch):
    answered = []
    for ratio in 1.0, 2.0:
        monkeypatch.setattr(self_training, "sharpening", lambda *_, ratio=ratio: ratio)
        model = TextClassifier(**PLAIN, precision=0.7).fit(*picked[:2], unlabelled=picked[2])
        answered.append(model.evaluate(*picked[3]).answered)
    assert 0 < answered[0] < 0.95 and answered[1] == pytest.approx(answered[0], abs=0.05)
