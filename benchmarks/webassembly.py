"""Compare exported models with Python, and with fastText's WebAssembly build.

    npm install --prefix PEER fasttext.wasm.js
    python benchmarks/webassembly.py DATA --peer PEER [--models FOLDER] [--only speed ...]

DATA holds the nine classification sets and ptb/. Trained models are kept in FOLDER, if one is
given, and used again. The script needs Node, and wasmtime and Chromium for `hosts`.
"""

import gzip
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
from classifier import PREDICTION_SETS, SETS, read
from measuring import data_file, parse_arguments, print_table, timed

import lexloom
from lexloom.text.encoding import encode

LM, EMBEDDER = "ptb", "imdb-vectors"
CALLS = dict.fromkeys(SETS, "probabilities") | {LM: "suggest", EMBEDDER: "embed"}
GENERATED, SAMPLE, ROUNDS = 5000, 300, 9


class Work:
    def __init__(self, arguments, scratch):
        self.data, self.scratch, self.peer = arguments.data, scratch, Path(arguments.peer).resolve()
        self.models = Path(arguments.models or scratch).resolve()
        self.models.mkdir(exist_ok=True)

    def texts(self, name, split="test"):
        path = data_file(self.data, "imdb" if name == EMBEDDER else name, split)
        if name == LM:
            return path.read_text().splitlines()
        return lexloom.read_dataset(path).texts

    def saved(self, name, quantize=False):
        path, small = (self.models / f"{name}{end}.lexloom" for end in ("", "-8-bit"))
        if not path.exists():
            if name in SETS:
                train, _ = read(self.data, name)
                lexloom.TextClassifier().fit(train.texts, train.labels).save(path)
            else:
                kind = lexloom.LanguageModel if name == LM else lexloom.TextEmbedder
                kind().fit(self.texts(name, "train")).save(path)
        if quantize:
            lexloom.load(path).save(small, quantize=True)
        return small if quantize else path

    def exported(self, name, quantize=False, suffix=".mjs"):
        saved = self.saved(name, quantize)
        if not (path := self.scratch / f"{saved.stem}{suffix}").exists():
            lexloom.load(saved).export(path)
        return path

    def fasttext(self, name):
        """Its whole and quantised files. A tenth of the default buckets lets the first one load."""
        paths = [self.models / f"{name}.{suffix}" for suffix in ("bin", "ftz")]
        if not paths[1].exists():
            from classifier_peers import fit_fasttext

            train, _ = read(self.data, name)
            model, _ = fit_fasttext(name, train, self.scratch, bucket=200_000)
            model.save_model(str(paths[0]))
            model.quantize(cutoff=50_000)
            model.save_model(str(paths[1]))
        return paths

    def node(self, task, path, call, texts):
        peer = self.peer / "node_modules/fasttext.wasm.js/dist/main/node.mjs"
        request = {"task": task, "url": path.as_uri(), "call": call, "peer": peer.as_uri()}
        command = ["node", Path(__file__).with_suffix(".mjs")]
        given = json.dumps(request | {"texts": texts}).encode()
        return json.loads(subprocess.check_output(command, input=given))


def generated(texts):
    """Words of the texts, among any characters that Python's Unicode has, and lone surrogates."""
    chance, words = random.Random(0), " ".join(texts[:200]).split()
    every = [c for c in map(chr, range(0x110000)) if unicodedata.category(c) not in ("Cn", "Co")]
    every = [c for c in every if not "\udc00" <= c <= "\udfff"]  # Two halves would make a pair.

    def piece():
        word, letter = (
            chance.choice(words),
            chance.choice(every[: chance.choice([900, 9000, None])]),
        )
        return chance.choice([f" {word} ", word.upper(), letter, letter])

    return ["".join(piece() for _ in range(chance.randrange(20))) for _ in range(GENERATED)]


def compared(model, call, texts, found):
    """How many texts get another first choice than in Python, and the largest gap in a number."""
    if call == "suggest":
        wanted = [model.suggest(text) for text in texts]
        other = sum(one[0][0] != two[0][0] for one, two in zip(found, wanted, strict=True))
        found, wanted = ([[p for _, p in row] for row in rows] for rows in (found, wanted))
    else:
        wanted = model.embed(texts) if call == "embed" else model.predict_proba(texts)
        other = "" if call == "embed" else np.sum(np.argmax(found, 1) != wanted.argmax(1))
    return other, f"{np.abs(np.subtract(found, wanted)).max():.0e}"


def agreement(work):
    rows = []
    for name, call in CALLS.items():
        model, texts, path = lexloom.load(work.saved(name)), work.texts(name), work.exported(name)
        row = [name, f"{len(texts):,}"]
        if name == LM:
            texts = [" ".join(text.split()[: at % 12]) for at, text in enumerate(texts)]
        for part in texts, (made := generated(texts)):
            row += compared(model, call, part, work.node("answers", path, call, part))
        other = ""
        if name in SETS:
            found = work.node("answers", path, "predict", texts + made)
            other = sum(a != b for a, b in zip(found, model.predict(texts + made), strict=True))
        rows.append([*row, other])
    header = ["Other first choice", "Largest gap"]
    header = ["Model", "Test texts", *header, *(f"{one}, generated" for one in header)]
    print_table("Node against Python", [*header, "Other `predict`"], rows)


def in_wasmtime(path, call, texts):
    from wasmtime import Instance, Module, Store

    store = Store()
    exports = Instance(store, Module.from_file(store.engine, path), []).exports(store)

    def fetch(name, kind, count):
        start = exports[name].value(store)
        content = exports["memory"].read(store, start, start + count * np.dtype(kind).itemsize)
        return np.frombuffer(content, kind)

    info = json.loads(fetch("info", np.uint8, exports["info_size"].value(store)).tobytes())
    for data in map(encode, texts):
        exports["memory"].write(store, data or b" ", exports["input"].value(store))
        count = exports[call](store, len(data), *([0, 5] if call == "suggest" else []))
        ids, values = fetch("ids", np.int32, count), fetch("values", np.float32, count)
        if call == "suggest":
            yield [(info["words"][at], p) for at, p in zip(ids, values, strict=True)]
        else:
            yield values


def hosts(work):
    from playwright.sync_api import sync_playwright

    script = """async ([source, call, texts]) => {
        const file = new Blob([source], {type: "text/javascript"});
        const model = await import(URL.createObjectURL(file));
        return JSON.parse(texts).map((text) => model[call](text));
    }"""
    rows, offline = [], ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for name, call in CALLS.items():
            model, texts = lexloom.load(work.saved(name)), work.texts(name)
            texts = random.Random(0).sample(texts, SAMPLE) + generated(texts)[:SAMPLE]
            given = [work.exported(name).read_text(), call, json.dumps(texts)]
            answers = [
                browser.new_page().evaluate(script, given),
                list(in_wasmtime(work.exported(name, suffix=".wasm"), call, texts)),
            ]
            rows.append([name, *(n for one in answers for n in compared(model, call, texts, one))])
    header = [f"{host}: {n}" for host in ("Chromium", "wasmtime") for n in ("other choice", "gap")]
    print_table(f"Other hosts against Python, on {2 * SAMPLE} texts", ["Model", *header], rows)


def speed(work):
    from classifier_peers import normalise

    rows = []
    for name in [*PREDICTION_SETS, LM, EMBEDDER]:
        texts = random.Random(0).sample(work.texts(name), 300 if name == LM else 1500)
        call = "classify" if name in SETS else CALLS[name]
        runs = [(work.exported(name, quantize), call, texts) for quantize in (False, True)]
        if name in SETS:
            runs += [(path, "fasttext", [*map(normalise, texts)]) for path in work.fasttext(name)]
        # They take turns, so that a slow moment hits all alike.
        calls = np.min([[work.node("calls", *run) for run in runs] for _ in range(3)], axis=0)
        firsts = [[work.node("first", *run[:2], run[2][:1]) for run in runs] for _ in range(ROUNDS)]
        first = [statistics.median(one["ms"] for one in own) for own in zip(*firsts, strict=True)]
        peer = [f"{n:.1f}" for n in (*calls[2:], *first[3:])] or [""] * 3
        ratio = f"{min(calls[2:]) / calls[0]:.1f}x" if name in SETS else ""
        rows.append([name, f"{calls[0]:.2f}", *peer[:2], ratio, *np.round(first[:2], 1), peer[2]])
    header = ["Model", "µs a call", "fastText", "fastText, quantised", "Faster by"]
    print_table("In Node", [*header, "First answer, ms", "8-bit", "fastText, quantised"], rows)


def sizes(work):
    rows = []
    for name, call in CALLS.items():
        for quantize in False, True:
            saved, wasm = work.saved(name, quantize), work.scratch / "timed.wasm"
            _, seconds = timed(lexloom.load(saved).export, wasm)
            module, size = work.exported(name, quantize), saved.stat().st_size
            zipped = [len(gzip.compress(path.read_bytes(), 6)) for path in (wasm, module)]
            grown = work.node("first", module, call, work.texts(name)[:1])["bytes"]
            linear = work.node("memory", wasm, call, [])
            megabytes = [size, wasm.stat().st_size, *zipped, 1.5 * size + 1e5, linear, grown]
            rows.append([saved.stem, *(f"{n / 1e6:.2f}" for n in megabytes), f"{seconds:.1f}"])
    header = ["Model", "Its file", ".wasm", "gzipped", ".mjs, gzipped", "1.5x + 100 KB"]
    header += ["Linear memory", "Node grows by", "Seconds to export"]
    print_table("Sizes in MB", header, rows)


PARTS = {"agreement": agreement, "hosts": hosts, "speed": speed, "sizes": sizes}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, peer="", models="")
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            PARTS[part](Work(arguments, Path(scratch)))
