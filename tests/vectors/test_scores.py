import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from lexloom import LexloomError, WordVectors

RANDOM = np.random.default_rng(0)
VECTORS = WordVectors([f"w{row}" for row in range(40)], RANDOM.normal(size=(40, 3)))
PAIRS = [(f"w{a}", f"W{b}", (a + b) % 7 / 2) for a, b in RANDOM.integers(3, 45, (200, 2)) if a != b]


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(content, vectors=VECTORS, **options):
        (tmp_path / "test").write_bytes(content.encode() if isinstance(content, str) else content)
        return vectors.evaluate(tmp_path / "test", **options)

    return evaluate


@pytest.fixture
def keyed(tmp_path):
    VECTORS.save(tmp_path / "vectors")
    return KeyedVectors.load_word2vec_format(tmp_path / "vectors")


def lines(form):
    return "".join(form.format(*pair, at) for at, pair in enumerate(PAIRS))


def test_pairs_score_as_in_gensim(evaluate, keyed, tmp_path):
    scores = evaluate(lines("{0}\t{1}\t{2}\n"))
    _, spearman, left_out = keyed.evaluate_word_pairs(tmp_path / "test")
    assert scores.score == scores.known_score == pytest.approx(spearman.statistic, abs=1e-4)
    assert scores.covered == round(scores.total * (1 - left_out / 100)) < scores.total == len(PAIRS)


@pytest.mark.parametrize(
    "content",
    [
        lines("{0} {1} {2}\n"),
        "# A comment\n\n" + lines("{0}-n {1}-j {2}\r\n"),
        "\ufeffWord 1,Word 2,Human (mean)\n" + lines('"{0}", {1},{2}\n') + ",,\n",
        ",word1,word2,similarity\n" + lines("{3},{0},{1},{2}\n"),
        "word1\tword2\tPOS\tSimLex999\tconc\n" + lines("{0}\t{1}\tA\t{2}\t{3}\n"),
        lines("{0};{1};{2}\r").replace(".", ","),
        gzip.compress(lines("{0} {1} {2}\n").encode()),
    ],
    ids=range(7),
)
def test_pairs_read_as_people_save_them(evaluate, content):
    assert evaluate(content) == evaluate(lines("{0}\t{1}\t{2}\n"))


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("Word 1,Word 2,1,2,mean", "mean"),
        ("Word 1,Word 2,1,2,Human (mean)", "Human (mean)"),
        ("w1,w2,rating 1,rating 2,avg_score", "avg_score"),
        ("w1,w2,rating,rating,Average", "Average"),
        ("w1,w2,id,mean frequency,similarity", "similarity"),
    ],
)
def test_the_mean_of_several_raters_is_found_by_its_name(evaluate, header, column):
    scores = evaluate(f"{header}\n" + lines("{0},{1},{3},-{3},{2}\n"))
    assert (scores, scores.column) == (evaluate(lines("{0} {1} {2}\n")), column)


@pytest.mark.parametrize(
    ("header", "choice"), [("", 4), ("w1,w2,ann,bo\n", "Bo"), ("a,b,c,d\n", 4)]
)
def test_one_of_several_unnamed_ratings_must_be_chosen(evaluate, header, choice):
    content = header + lines("{0},{1},{3},{2}\n")
    for wrong in (None, 1, "other"):
        with pytest.raises(LexloomError, match="Choose the mean rating with label_column"):
            evaluate(content, label_column=wrong)
    assert evaluate(content, label_column=choice) == evaluate(lines("{0} {1} {2}\n"))


@pytest.mark.parametrize("metric", ["cosine", "distance"])
def test_an_analogy_is_right_when_analogy_gives_its_answer_first(evaluate, metric):
    vectors = WordVectors(VECTORS.words, VECTORS.matrix, metric=metric)
    asked = [vectors.words[at : at + 3] for at in range(37)] * 5
    text = "".join(
        f": rank {rank}\n"
        + "".join(f"{' '.join(q)} {vectors.analogy(*q)[rank][0]}\n" for q in asked)
        for rank in (0, 1)
    )
    scores = evaluate(text + "w1 w2 w3 none\n", vectors)
    assert (scores.task, scores.score, scores.covered, scores.total) == ("analogies", 0.5, 370, 371)
    assert [section.score for section in scores.sections.values()] == [1, 0]


def test_analogies_among_the_commonest_words_score_as_in_gensim(evaluate, keyed, tmp_path):
    asked = (np.random.default_rng(seed).permutation(VECTORS.words)[:4] for seed in range(2000))
    scores = evaluate(": all\n" + "\n".join(map(" ".join, asked)), candidates=25)
    score, sections = keyed.evaluate_word_analogies(tmp_path / "test", restrict_vocab=25)
    assert 0 < scores.score == scores.known_score == score
    assert scores.known == len(sections[-1]["correct"] + sections[-1]["incorrect"])


def test_a_phrase_is_no_answer_to_an_analogy(evaluate):
    rows = [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [0, 1, 0.7]]
    vectors = WordVectors(["he", "his", "they", "of theirs", "their"], rows)
    assert evaluate(": all\nhe his they their\n", vectors).score == 1


def test_subwords_cover_unseen_words_and_known_ones_are_scored_beside(evaluate):
    def unseen(words):
        return np.array([[1, 0] if word == "aa" else [0, 0] for word in words], "f")

    vectors = WordVectors("abc", [[1, 0], [1, 1], [0, 1]], unseen=unseen)
    scores = evaluate("a b 5\na c 4\naa a 1\nzz a 3\n", vectors)
    assert (scores.covered, scores.known, scores.total) == (3, 2, 4)
    assert (scores.score, scores.known_score) == pytest.approx((-0.5, 1))
    scores = evaluate("aa a b c\na b c aa\n", vectors)
    assert (scores.score, scores.covered, scores.total) == (None, 0, 2)


@pytest.mark.parametrize("content", ["x y 1\nw1 w2 3\n", "word1,word2,word3,word4\np,q,r,s\n"])
def test_too_little_coverage_gives_no_score(evaluate, content):
    scores = evaluate(content)
    assert scores.score is None and scores.total - scores.covered == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no text"),
        ("# only this\n", "only comments"),
        (lines("{0} {1} {2}\n") + "a b nan\n", f"line {len(PAIRS) + 1}: expected two words"),
        ("a b c d\n" * 9 + "a b c\n", "line 10"),
        ("text,label\nI liked it,good\n", "line 1"),
        ("w1 w2 3\n".encode("utf-16") * 3, "--encoding"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_line(evaluate, content, message):
    with pytest.raises(LexloomError, match=message):
        evaluate(content)


def test_a_missing_rating_is_blamed_on_its_own_line(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("word1,word2,score\na,b,1\nb,c,2\na,c,NA\nc,a,3\n")
    with pytest.raises(LexloomError, match="line 4"):
        WordVectors("abc", np.eye(3)).evaluate(path)
