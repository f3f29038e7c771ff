"""The regressor on default settings, beside ridge regression on tf-idf features.

python benchmarks/regressor.py DATA [--sets NAME...]
"""

import statistics

import numpy as np
from classifier_peers import normalise
from measuring import data_file, fastest, parse_arguments, print_table, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union

import lexloom

SETS = ["emobank", "clear", "nsmc-stars"]
ALPHAS = (0.3, 1, 3, 10)
SEEDS = 3


def tf_idf(characters):
    blocks = [TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+")]
    if characters:
        blocks.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True))
    return make_union(*blocks)


def ridge(train, test, characters):
    """Its predictions, and the seconds for one fit. Choosing alpha, on a fifth, is not timed."""
    texts, questions = (list(map(normalise, part.texts)) for part in (train, test))
    rest, fifth, known, held_out = train_test_split(
        tf_idf(characters).fit_transform(texts), train.labels, test_size=0.2, random_state=0
    )
    alpha = max(ALPHAS, key=lambda alpha: Ridge(alpha).fit(rest, known).score(fifth, held_out))
    model, seconds = timed(make_pipeline(tf_idf(characters), Ridge(alpha)).fit, texts, train.labels)
    return model.predict(questions), seconds


def figures(predicted, truth):
    """Pearson's r, the RMSE, and the slope of the truth on the predictions."""
    rmse = np.sqrt(np.mean((predicted - truth) ** 2))
    return np.corrcoef(predicted, truth)[0, 1], rmse, np.polyfit(predicted, truth, 1)[0]


def measure(data, name):
    paths = (data_file(data, name, split) for split in ("train", "test"))
    train, test = (lexloom.read_dataset(path, purpose="scored") for path in paths)
    models = [lexloom.TextRegressor(seed=seed) for seed in range(SEEDS)]
    seconds = statistics.median(timed(one.fit, train.texts, train.labels)[1] for one in models)
    ours = np.mean([figures(model.predict(test.texts), test.labels) for model in models], axis=0)
    peers = [ridge(train, test, characters) for characters in (False, True)]
    theirs, peer_seconds = max((figures(found, test.labels), took) for found, took in peers)
    halves = np.greater(train.labels, np.mean(train.labels))
    classifier = lexloom.TextClassifier().fit(train.texts, halves)
    calls = [lambda: models[0].predict(test.texts), lambda: classifier.predict(test.texts)]
    rates = (len(test) / took / 1000 for took in fastest(calls, 10, in_a_row=5))
    return ours[0], theirs[0], ours[1], theirs[1], ours[2], seconds, peer_seconds, *rates


def main():
    arguments = parse_arguments(__doc__, sets=SETS)
    results = {name: measure(arguments.data, name) for name in arguments.sets}
    results["mean"] = np.mean(list(results.values()), axis=0)
    header = ["Set", "Pearson's r", "Ridge", "RMSE", "Ridge", "Slope", "Seconds", "Ridge"]
    print_table(
        "Beside the better ridge, and a classifier of two labels",
        [*header, "Faster by", "Texts a second", "Classifier"],
        (
            [
                name,
                *(f"{value:.3f}" for value in row[:4]),
                *(f"{value:.2f}" for value in row[4:7]),
                f"{row[6] / row[5]:.1f}x",
                *(f"{rate:,.0f}k" for rate in row[7:]),
            ]
            for name, row in results.items()
        ),
    )


if __name__ == "__main__":
    main()
