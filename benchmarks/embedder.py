"""Word vectors on default settings, beside fastText's skip-gram and tuned gensim.

python benchmarks/embedder.py DATA [--only PART...] [--sets NAME...]
"""

import random
import re
import statistics
import tempfile
from pathlib import Path

import numpy as np
from measuring import LEXLOOM, parse_arguments, print_table, run_command, timed

import lexloom
from lexloom import TextEmbedder, WordVectors

PAIRS = ("wordsim353.tsv", "men3000.tsv", "simlex999.txt")
THREADS = 2
TUNED = {"epochs": 15, "window": 10, "negative": 10, "sample": 1e-4, "alpha": 0.05}
TUNED["workers"] = THREADS


def words_of(text):
    return re.findall(r"\w+(?:'\w+)*", text.lower().replace("<br />", " "))


def files_of(data, name):
    return sorted(path.resolve() for path in (data / name).iterdir())


def train(files, folder, *options):
    """The whole command's seconds, CPU seconds and peak bytes."""
    return run_command([LEXLOOM, "train", "vectors", *files, "-o", "ours", *options], folder)


def warm_up(data, folder):
    train([(data / "ptb/valid.txt").resolve()], folder, "--epochs", 1)


def fit_ours(files, folder):
    seconds = train(files, folder, "--threads", THREADS)[0]
    return lexloom.load(folder / "ours").vectors, seconds, (folder / "ours").stat().st_size


def fit_fasttext(files, folder):
    import fasttext

    def fit():
        model = fasttext.train_unsupervised(str(folder / "words.txt"), thread=THREADS, verbose=0)
        model.save_model(str(folder / "peer"))
        return model

    def rows(words):
        return np.array([model.get_word_vector(word) for word in words])

    model, seconds = timed(fit)
    vectors = WordVectors(model.words, rows(model.words), unseen=rows)
    return vectors, seconds, (folder / "peer").stat().st_size


def fit_gensim(files, folder):
    from gensim.models import Word2Vec

    def fit():
        model = Word2Vec(corpus_file=str(folder / "words.txt"), **TUNED)
        model.wv.save(str(folder / "peer"))
        return model.wv

    keyed, seconds = timed(fit)
    return WordVectors(keyed.index_to_key, keyed.vectors), seconds, (folder / "peer").stat().st_size


FITS = {"lexloom": fit_ours, "fastText": fit_fasttext, "gensim": fit_gensim}


def against_peers(data, names):
    """The peers are handed lower-cased words with no punctuation, which is not timed."""
    for name in names:
        files, rows = files_of(data, name), []
        with tempfile.TemporaryDirectory() as folder, Path(folder, "words.txt").open("w") as file:
            for text in lexloom.read_dataset(files, purpose="text").texts:
                print(*words_of(text), file=file, flush=True)
            warm_up(data, folder)
            for tool, fit in FITS.items():
                vectors, seconds, size = fit(files, Path(folder))
                pairs = [vectors.evaluate(data / "similarity" / one) for one in PAIRS]
                questions = vectors.evaluate(data / "similarity/questions-words.txt")
                scores = [
                    *(one.known_score for one in pairs),
                    statistics.mean(one.known_score for one in pairs),
                    statistics.mean(one.score for one in pairs),
                    questions.known_score,
                ]
                rows.append([tool, *(f"{s:.3f}" for s in scores), seconds, f"{size / 1e6:.0f}"])
        header = [name, "WordSim-353", "MEN", "SimLex-999", "Mean", "With unseen words"]
        header += ["Analogies", "Seconds", "Times ours", "File MB"]
        ours = rows[0][-2]
        print_table(
            "Beside the peers",
            header,
            ([*row[:-2], f"{row[-2]:.1f}", f"{row[-2] / ours:.1f}x", row[-1]] for row in rows),
        )


def similarity(vectors, data):
    return statistics.mean(vectors.evaluate(data / "similarity" / one).known_score for one in PAIRS)


def growing(data, names):
    """A quarter more text, from Python. gensim's update is of its tuned model, on the new text."""
    from gensim.models import Word2Vec

    texts = lexloom.read_dataset(files_of(data, names[0]), purpose="text").texts
    random.Random(0).shuffle(texts)
    earlier, later = texts[: len(texts) * 4 // 5], texts[len(texts) * 4 // 5 :]
    TextEmbedder(pretrained=TextEmbedder().fit(later[:500])).fit(later[:500])
    old = TextEmbedder().fit(earlier)

    def row(name, model, seconds):
        cosine = (model.embed(earlier[:2000]) * old.embed(earlier[:2000])).sum(axis=1).mean()
        return [name, f"{cosine:.2f}", f"{similarity(model.vectors, data):.3f}", f"{seconds:.1f}"]

    rows = [
        row("The old model", old, 0),
        row("Grown on the new text", *timed(TextEmbedder(pretrained=old).fit, later)),
        row("Grown on all text", *timed(TextEmbedder(pretrained=old).fit, texts)),
        row("A fresh fit of all text", *timed(TextEmbedder().fit, texts)),
    ]
    peer, new = Word2Vec(list(map(words_of, earlier)), **TUNED), list(map(words_of, later))
    seconds = timed(peer.build_vocab, new, update=True)[1]
    seconds += timed(peer.train, new, total_examples=len(new), epochs=peer.epochs)[1]
    score = similarity(WordVectors(peer.wv.index_to_key, peer.wv.vectors), data)
    rows.append(["gensim's update", "", f"{score:.3f}", f"{seconds:.1f}"])
    print_table("Growing", [names[0], "Cosine with the old", "Word pairs", "Seconds"], rows)


def phrases(data, names):
    def row(wanted):
        model, seconds = timed(TextEmbedder(phrases=wanted).fit, texts)
        analogies = model.vectors.evaluate(data / "similarity/questions-words.txt").known_score
        scores = f"{similarity(model.vectors, data):.3f}", f"{analogies:.1%}"
        return [f"{model.info()['phrases']:,}", *scores, f"{seconds:.1f}"]

    texts = lexloom.read_dataset(files_of(data, names[0]), purpose="text").texts
    TextEmbedder(phrases=True).fit(texts[:500])
    print_table(
        names[0], ["Phrases", "Word pairs", "Analogies", "Seconds"], map(row, (False, True))
    )


PARTS = {"peers": against_peers, "growing": growing, "phrases": phrases}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, sets=["imdb", "r52"])
    for part in arguments.only:
        PARTS[part](arguments.data, arguments.sets)
