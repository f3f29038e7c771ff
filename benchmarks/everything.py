"""Time every command and every public call, on a small and a large input, with peak memory.

    python benchmarks/everything.py DATA [--only commands classifier ...]

DATA holds sst2/, imdb/, ptb/, toronto250/, similarity/ and vectors/. Linux only.

| Input | Small | Large |
|---|---|---|
| Classifier: training, test | SST-2: 6,920 and 1,821 sentences | IMDB: 25,000 reviews each |
| Embedder: training, test | The same texts, for one epoch | The same |
| Language model: training | PTB's validation file, for 1 s | PTB's training file, for 3 s |
| Language model: test | 100 lines of PTB | PTB's test file |
| Windows | 5,000 of toronto250, for 1 s | All of them, for 3 s |
| One text | 10 words | 2,000 words |
| Corpus | SST-2's test texts as JSON Lines | IMDB's, three times over: 100 MB |
| Vectors of width 50 | 2,000 GloVe words | 200,000; 20,000 for `neighbours` |
| Map | 100 words | 1,000 words |

A command is a whole process, with its start-up. A call is timed with its imports done and kernels
loaded, and its memory is the peak above what the process held before it. The run fails if a
command or a public name has no case here.
"""

import ctypes
import gc
import inspect
import itertools
import json
import shutil
import sys
import tempfile
import time
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from measuring import (
    LEXLOOM,
    data_file,
    in_new_process,
    parse_arguments,
    peak_bytes,
    print_table,
    run_command,
    timed,
)

import lexloom
from lexloom import viz

SIZES = ("small", "large")
# The most that each may take, in seconds, on either input.
TARGETS = {"predict classifier --text": 1, "predict lm --text": 1, "info": 0.4}
# A call is repeated for this many seconds, so that a short one outlasts the clock's noise.
REPEAT_SECONDS = 0.05
# Copies of IMDB's training file in the two runs whose peaks are compared.
STREAMED_COPIES = (1, 4)


class Inputs:
    """The files and objects of one size. Each is read when a case first asks for it."""

    def __init__(self, data, work, size):
        self.data, self.work, self.large = Path(data), Path(work, size), size == "large"
        self.train_file, self.test_file = (
            data_file(data, self.pick("sst2", "imdb"), split) for split in ("train", "test")
        )
        self.lm_train_file = data_file(data, "ptb", self.pick("valid", "train"))
        self.seconds, self.map_words = self.pick(1, 3), self.pick(100, 1000)
        self.lm_file, self.classifier_file = self.work / "lm", self.work / "classifier"
        self.corpus_file, self.vectors_file = self.work / "corpus.jsonl", self.work / "vectors.txt"
        self.embedder_file, self.regressor_file = self.work / "embedder", self.work / "regressor"
        self.scored_file = data_file(data, self.pick("emobank", "nsmc-stars"), "train")
        self.pairs_file = self.data / "similarity" / self.pick("wordsim353.tsv", "men3000.tsv")
        self.lm_test_file, self.out = self.work / "test.txt", self.work / "out"

    def pick(self, small, large):
        return large if self.large else small

    def clear_outputs(self):
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir(parents=True)

    def windows(self, split):
        import numpy as np

        paths = (self.data / f"toronto250/{split}_{part}.npy" for part in ("inputs", "targets"))
        return [np.load(path)[: self.pick(5000, None)] for path in paths]

    def fit_windows(self):
        import numpy as np

        vocab = np.load(self.data / "toronto250/vocab.npy")
        model = lexloom.LanguageModel(time_limit=self.seconds)
        return model.fit_windows(*self.windows("train"), vocab)

    train = cached_property(lambda s: lexloom.read_dataset(s.train_file))
    test = cached_property(lambda s: lexloom.read_dataset(s.test_file))
    labelled = cached_property(lambda s: (s.test.texts, s.test.labels))
    lm_train = cached_property(lambda s: s.lm_train_file.read_text().splitlines())
    lines = cached_property(lambda s: s.lm_test_file.read_text().splitlines())
    text = cached_property(lambda s: " ".join(" ".join(s.lines).split()[: s.pick(10, 2000)]))
    classifier = cached_property(lambda s: lexloom.load(s.classifier_file))
    lm = cached_property(lambda s: lexloom.load(s.lm_file))
    embedder = cached_property(lambda s: lexloom.load(s.embedder_file))
    regressor = cached_property(lambda s: lexloom.load(s.regressor_file))
    scored = cached_property(lambda s: lexloom.read_dataset(s.scored_file, purpose="scored"))
    window_lm = cached_property(lambda s: lexloom.load(s.work / "window_lm"))
    label = cached_property(lambda s: (s.work / "label").read_text())
    vectors = cached_property(lambda s: lexloom.WordVectors.load(s.vectors_file))
    common = cached_property(lambda s: s.vectors.select(s.vectors.words[:20_000]))
    figure = cached_property(lambda s: viz.plot_map(s.vectors, s.map_words))


def prepare(data, work, size):
    """Write the models and files of one size. Fitting also fills the kernels' cache."""
    import numpy as np

    s = Inputs(data, work, size)
    s.clear_outputs()
    classifier = lexloom.TextClassifier().fit(s.train.texts, s.train.labels)
    classifier.save(s.classifier_file)
    lexloom.TextRegressor().fit(s.scored.texts, s.scored.labels).save(s.regressor_file)
    (s.work / "label").write_text(classifier.classes_[-1])
    lexloom.LanguageModel(time_limit=s.seconds).fit(s.lm_train).save(s.lm_file)
    lexloom.TextEmbedder(epochs=1).fit(s.train.texts).save(s.embedder_file)
    s.fit_windows().save(s.work / "window_lm")
    lines = data_file(data, "ptb", "test").read_text().splitlines(keepends=True)
    s.lm_test_file.write_text("".join(lines[: s.pick(100, None)]))
    write_records(s.corpus_file, s.test, s.pick(1, 3))

    path = s.data / "vectors/glove.6B.50d.top20k.txt.gz"
    glove, copies = lexloom.WordVectors.load(path, limit=s.pick(2000, None)), s.pick(1, 10)
    words = [f"{n}_{word}" if n else word for n in range(copies) for word in glove]
    matrix = np.concatenate([np.roll(glove.matrix, n, axis=1) for n in range(copies)])
    lexloom.WordVectors(words, matrix).save(s.vectors_file)
    lexloom.WordVectors(words, matrix).save(s.work / "vectors.bin", "word2vec-binary")
    # Large files have kernels of their own, which a case's first, small call would not compile.
    lexloom.WordVectors.load(s.vectors_file)
    lexloom.score_corpus(classifier, s.corpus_file, s.out / "scored.jsonl")


def write_records(path, dataset, copies):
    pairs = zip(dataset.texts, dataset.labels, strict=True)
    lines = [json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs]
    with path.open("w") as file:
        file.writelines(lines * copies)


# A case's name starts with what it covers. The fields of a command line are those of `Inputs`.
COMMANDS = {
    "--help": "--help",
    "compile": "compile",
    "demo": "demo -o {out}/demo",
    "train regressor": "train regressor {scored_file} -o {out}/model",
    "train classifier": "train classifier {train_file} -o {out}/model",
    "train lm": "train lm {lm_train_file} -o {out}/model --time-limit {seconds}",
    "train vectors": "train vectors {train_file} -o {out}/model --epochs 1",
    "audit": "audit {train_file} -o {out}/suspects.csv",
    "pick": "pick {train_file} -o {out}/batch.csv",
    "pick --labelled": "pick {train_file} --labelled {test_file} -o {out}/batch.csv",
    "compare": "compare {classifier_file} {classifier_file} {test_file}",
    "embed": "embed {embedder_file} {corpus_file} -o {out}/vectors.npy",
    "eval vectors": "eval {embedder_file} {pairs_file}",
    "eval classifier": "eval {classifier_file} {test_file}",
    "eval lm": "eval {lm_file} {lm_test_file}",
    "predict classifier --text": "predict {classifier_file} --text {text}",
    "predict lm --text": "predict {lm_file} --text {text}",
    "predict classifier": "predict {classifier_file} {test_file}",
    "predict lm": "predict {lm_file} {lm_test_file}",
    "explain --text": "explain {classifier_file} --text {text}",
    "explain": "explain {classifier_file}",
    "generate": "generate {lm_file} --text {text} -n 10 --seed 0",
    "score classifier": "score {classifier_file} {corpus_file} -o {out}/out.jsonl",
    "score lm": "score {lm_file} {lm_test_file} -o {out}/out.jsonl",
    "filter": "filter {classifier_file} {corpus_file} -o {out}/out.jsonl --label {label}",
    "filter --keep-top": "filter {lm_file} {lm_test_file} -o {out}/out.txt --keep-top 10%",
    "similar vectors": "similar {vectors_file} king",
    "similar lm": "similar {lm_file} he his they",
    "map .png": "map {lm_file} -o {out}/map.png --words {map_words}",
    "map .html": "map {lm_file} -o {out}/map.html --words {map_words}",
    "curves": "curves {classifier_file} -o {out}/curves.png",
    "report classifier": "report {classifier_file} {test_file} -o {out}/report.html",
    "report lm": "report {lm_file} {lm_test_file} -o {out}/report.html",
    "export": "export {vectors_file} -o {out}/vectors.txt",
    "export .mjs": "export {classifier_file} -o {out}/model.mjs",
    "info": "info {classifier_file}",
}
# These read no input, so they run once.
ONE_SIZE = ("--help", "compile", "demo")


def every_model(name, texts):
    model = attrgetter(name)
    return {
        "save": lambda s: model(s).save(s.out / "model"),
        "save quantized": lambda s: model(s).save(s.out / "model", quantize=True),
        "export": lambda s: model(s).export(s.out / "model.wasm"),
        "vectors with load": lambda s: lexloom.load(s.work / name).vectors,
        "known_words": lambda s: model(s).known_words(texts(s)),
        "embed": lambda s: model(s).embed(texts(s)),
        "tokenize": lambda s: model(s).tokenize(s.text),
        "trained_on": lambda s: model(s).trained_on(texts(s)),
        "fingerprint": lambda s: model(s).fingerprint(),
        "info": lambda s: model(s).info(),
        "get_params": lambda s: model(s).get_params(),
        "set_params": lambda s: model(s).set_params(threads=None),
    }


REGRESSOR = {
    "fit": lambda s: lexloom.TextRegressor().fit(s.scored.texts, s.scored.labels),
    "predict": lambda s: s.regressor.predict(s.scored.texts),
    "score_texts": lambda s: s.regressor.score_texts(s.scored.texts),
    "evaluate": lambda s: s.regressor.evaluate(s.scored.texts, s.scored.labels),
    "score": lambda s: s.regressor.score(s.scored.texts, s.scored.labels),
    "explain": lambda s: s.regressor.explain(s.text),
    "baseline": lambda s: s.regressor.baseline(),
    "top_features": lambda s: s.regressor.top_features(),
    "get_metadata_routing": lambda s: s.regressor.get_metadata_routing(),
    "set_fit_request": lambda s: s.regressor.set_fit_request(sample_weight=True),
    "set_score_request": lambda s: s.regressor.set_score_request(sample_weight=True),
    **every_model("regressor", lambda s: s.scored.texts),
}
del REGRESSOR["embed"]
CLASSIFIER = {
    "fit": lambda s: lexloom.TextClassifier().fit(s.train.texts, s.train.labels),
    "predict": lambda s: s.classifier.predict(s.test.texts),
    "predict_proba": lambda s: s.classifier.predict_proba(s.test.texts),
    "classify": lambda s: s.classifier.classify(s.text),
    "evaluate": lambda s: s.classifier.evaluate(*s.labelled),
    "score": lambda s: s.classifier.score(*s.labelled),
    "explain": lambda s: s.classifier.explain(s.text),
    "baseline": lambda s: s.classifier.baseline(s.label),
    "top_features": lambda s: s.classifier.top_features(s.label),
    "map_verdicts": lambda s: s.classifier.map_verdicts(s.test.texts, len),
    "label_index": lambda s: s.classifier.label_index(s.label),
    "get_metadata_routing": lambda s: s.classifier.get_metadata_routing(),
    "set_fit_request": lambda s: s.classifier.set_fit_request(sample_weight=True),
    "set_score_request": lambda s: s.classifier.set_score_request(sample_weight=True),
    **every_model("classifier", lambda s: s.test.texts),
}
LANGUAGE_MODEL = {
    "fit": lambda s: lexloom.LanguageModel(time_limit=s.seconds).fit(s.lm_train),
    "fit_windows": Inputs.fit_windows,
    "evaluate": lambda s: s.lm.evaluate(s.lines),
    "evaluate_windows": lambda s: s.window_lm.evaluate_windows(*s.windows("test")),
    "perplexity": lambda s: s.lm.perplexity(s.lines),
    "fluency": lambda s: s.lm.fluency(s.lines),
    "log_probabilities": lambda s: s.lm.log_probabilities(s.text),
    "suggest": lambda s: s.lm.suggest(s.text),
    "suggest with a prefix": lambda s: s.lm.suggest(s.text, prefix="co"),
    "generate": lambda s: s.lm.generate(s.text, seed=0),
    "generate with top_p": lambda s: s.lm.generate(s.text, top_p=0.9, seed=0),
    **every_model("lm", lambda s: s.lines),
}
EMBEDDER = {
    "set_output": lambda s: s.embedder.set_output(transform="default"),
    "fit": lambda s: lexloom.TextEmbedder(epochs=1).fit(s.train.texts),
    "fit_transform": lambda s: lexloom.TextEmbedder(epochs=1).fit_transform(s.train.texts),
    "transform": lambda s: s.embedder.transform(s.test.texts),
    "get_feature_names_out": lambda s: s.embedder.get_feature_names_out(),
    "vectors of an unseen word": lambda s: s.embedder.vectors["unbeleivabel"],
    **every_model("embedder", lambda s: s.test.texts),
}
VECTORS = {
    "__init__": lambda s: lexloom.WordVectors(s.vectors.words, s.vectors.matrix),
    "load text": lambda s: lexloom.WordVectors.load(s.vectors_file),
    "load binary": lambda s: lexloom.WordVectors.load(s.work / "vectors.bin"),
    **{
        f"save {format}": lambda s, format=format: s.vectors.save(s.out / format, format)
        for format in ("word2vec", "word2vec-binary", "glove", "projector")
    },
    "index": lambda s: s.vectors.index("king"),
    "__getitem__": lambda s: s.vectors["king"],
    "__contains__": lambda s: "Kingg" in s.vectors,
    "select every word": lambda s: s.vectors.select(s.vectors.words),
    "rows of every word": lambda s: s.vectors.rows(s.vectors.words),
    "lookup of every word": lambda s: s.vectors.lookup(s.vectors.words),
    "evaluate": lambda s: s.vectors.evaluate(s.pairs_file),
    "similarity": lambda s: s.vectors.similarity("he", "she"),
    "most_similar": lambda s: s.vectors.most_similar("king"),
    "analogy": lambda s: s.vectors.analogy("he", "his", "they"),
    "neighbours": lambda s: s.common.neighbours(),
}
VIZ = {
    "project": lambda s: viz.project(s.vectors, s.map_words),
    "lay_out": lambda s: viz.lay_out(s.vectors, s.map_words),
    "plot_map": lambda s: viz.plot_map(s.vectors, s.map_words),
    "map_html": lambda s: viz.map_html(s.vectors, s.map_words),
    "save_map .svg": lambda s: viz.save_map(s.vectors, s.out / "map.svg", s.map_words),
    "save_figure .png": lambda s: viz.save_figure(s.figure, s.out / "map.png"),
    "plot_curves": lambda s: viz.plot_curves(s.classifier),
    "save_curves .png": lambda s: viz.save_curves(s.classifier, s.out / "curves.png"),
    "plot_confusion": lambda s: viz.plot_confusion(s.classifier, *s.labelled),
    "plot_calibration": lambda s: viz.plot_calibration(s.classifier, *s.labelled),
    "report_html classifier": lambda s: viz.report_html(s.classifier, *s.labelled),
    "save_report lm": lambda s: viz.save_report(s.lm, s.out / "report.html", s.lines),
}
FUNCTIONS = {
    "load classifier": lambda s: lexloom.load(s.classifier_file),
    "load lm": lambda s: lexloom.load(s.lm_file),
    "read_dataset CSV": lambda s: lexloom.read_dataset(s.train_file),
    "read_dataset JSON Lines": lambda s: lexloom.read_dataset(s.corpus_file),
    "read_dataset text": lambda s: lexloom.read_dataset(s.lm_train_file),
    "audit": lambda s: lexloom.audit(s.train.texts, s.train.labels),
    "pick": lambda s: lexloom.pick(s.train.texts, 200),
    "compare": lambda s: lexloom.compare(s.classifier, s.classifier, *s.labelled),
    "embed_corpus": lambda s: lexloom.embed_corpus(s.embedder, s.corpus_file, s.out / "c.npy"),
    "score_corpus": lambda s: lexloom.score_corpus(s.classifier, s.corpus_file, s.out / "a.jsonl"),
    "filter_corpus": lambda s: lexloom.filter_corpus(
        s.classifier, s.corpus_file, s.out / "b.jsonl", label=s.label
    ),
}
# Each part's owner within `lexloom`, and its cases.
CALLS = {
    "classifier": ("TextClassifier", CLASSIFIER),
    "regressor": ("TextRegressor", REGRESSOR),
    "lm": ("LanguageModel", LANGUAGE_MODEL),
    "embedder": ("TextEmbedder", EMBEDDER),
    "vectors": ("WordVectors", VECTORS),
    "viz": ("viz", VIZ),
    "functions": ("lexloom", FUNCTIONS),
}


def missing_cases():
    from lexloom.cli.main import main as program

    missing = []
    for name in program.list_commands(None):
        subcommands = getattr(program.get_command(None, name), "commands", [""])
        for command in (f"{name} {sub}".strip() for sub in subcommands):
            if not any(f"{line} ".startswith(f"{command} ") for line in COMMANDS.values()):
                missing.append(f"lexloom {command}")
    cases_of = dict(CALLS.values())
    for title in {"lexloom", "viz", *lexloom.__all__}:
        owner = lexloom if title == "lexloom" else getattr(lexloom, title)
        if inspect.isroutine(owner) or owner is lexloom.LexloomError:
            continue
        covered = {name.split()[0] for name in cases_of.get(title, ())}
        public = (name for name in dir(owner) if not name.startswith("_"))
        routines = {name for name in public if inspect.isroutine(getattr(owner, name))}
        missing += [f"{title}.{name}" for name in routines - covered]
    return sorted(missing)


def measure_command(line, s, runs=1):
    command = [LEXLOOM, *(word.replace("{", "{0.").format(s) for word in line.split())]
    results = []
    for _ in range(runs):
        s.clear_outputs()
        results.append(run_command(command, s.work))
    return min(results)


def measure_call(call, s):
    """Seconds, CPU seconds, and the peak bytes above those held before."""
    s.clear_outputs()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Or the call could reuse freed pages unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Starts the peak again from the present size.
    before, cpu = peak_bytes(), time.process_time()
    spent = timed(call, s)[1]
    peak, calls = peak_bytes() - before, 1
    while spent < REPEAT_SECONDS:
        spent, calls = spent + timed(call, s)[1], calls + 1
    return spent / calls, (time.process_time() - cpu) / calls, peak


def measure_calls(data, work, part):
    small, large = (Inputs(data, work, size) for size in SIZES)
    results = {}
    for name, call in CALLS[part][1].items():
        call(small)  # Imports and loads kernels, and shows which inputs the case reads.
        for field in vars(small).keys() - vars(large).keys():
            getattr(large, field)
        results[name] = [measure_call(call, s) for s in (small, large)]
    return results


def print_results(title, results, memory):
    def duration(seconds):
        for unit, scale in (("µs", 1e6), ("ms", 1e3)):
            if seconds * scale < 999.5:
                return f"{seconds * scale:.3g} {unit}"
        return f"{seconds:.2f} s"

    rows = []
    for name, sizes in results.items():
        cells = [(duration(wall), duration(cpu), f"{peak / 1e6:.0f}") for wall, cpu, peak in sizes]
        first, _, rest = name.partition(" ")
        rows.append([f"`{first}` {rest}".strip(), *itertools.chain(*cells, ["-"] * 3)][:7])
    header = [cell for size in SIZES for cell in (f"{size.title()}: time", "CPU", memory)]
    print_table(title, ["", *header], rows)


def commands(data, work):
    inputs = [Inputs(data, work, size) for size in SIZES]
    results = {}
    for name, line in COMMANDS.items():
        chosen = inputs[:1] if name in ONE_SIZE else inputs
        results[name] = [measure_command(line, s, 3 if name in TARGETS else 1) for s in chosen]
    print_results("Commands", results, "Peak MB")
    rows = []
    for name, target in TARGETS.items():
        slowest = max(results[name])[0]
        rows.append([name, f"{slowest:.2f}", target, "met" if slowest < target else "MISSED"])
    print_table("Start-up, best of 3", ["", "Slower input, s", "Target, s", ""], rows)


def write_copies(data, path, copies):
    """Write IMDB's training file so many times over, and count its tokens."""
    train = lexloom.read_dataset(data_file(data, "imdb", "train"))
    write_records(Path(path), train, copies)
    # A model that keeps every word knows them all, so it counts as the tokenizer does.
    counter = lexloom.TextClassifier(min_count=1, ngrams=1, epochs=1, valid_fraction=0)
    return copies * int(counter.fit(train.texts, train.labels).known_words(train.texts).sum())


def streaming(data, work):
    """Copies add tokens but no features, so this is the cost of the tokens alone."""
    path, runs = Path(work, "copies.jsonl"), []
    for copies in STREAMED_COPIES:
        tokens = in_new_process(write_copies, data, str(path), copies)
        # With `--min-count` in step with the copies, both runs keep the same features.
        options = ["-o", "streamed", "--epochs", 1, "--min-count", 2 * copies]
        seconds, _, peak = run_command([LEXLOOM, "train", "classifier", path, *options], work)
        runs.append((tokens, peak, seconds, path.stat().st_size))
    rows = [
        [f"{size / 1e6:.0f}", f"{tokens:,}", f"{seconds:.1f}", f"{peak / 1e6:.0f}"]
        for tokens, peak, seconds, size in runs
    ]
    print_table("Training a classifier from a file", ["MB", "Tokens", "Seconds", "Peak MB"], rows)
    (few, low, *_), (many, high, *_) = runs
    print(f"\nEach further token adds {(high - low) / (many - few):.1f} bytes to the peak.")


def main():
    arguments = parse_arguments(__doc__, ["commands", *CALLS, "streaming"])
    data = str(arguments.data.resolve())
    # This process imports no model, since a child's peak memory starts from its parent's.
    if missing := in_new_process(missing_cases):
        sys.exit(f"No case times {', '.join(missing)}.")
    with tempfile.TemporaryDirectory() as work:
        for size in SIZES if set(arguments.only) != {"streaming"} else ():
            in_new_process(prepare, data, work, size)
        for part in arguments.only:
            if part in CALLS:
                results = in_new_process(measure_calls, data, work, part)
                print_results(f"`{CALLS[part][0]}`", results, "Added MB")
            else:
                {"commands": commands, "streaming": streaming}[part](data, work)


if __name__ == "__main__":
    main()
