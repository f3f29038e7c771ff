"""Words and their ids."""

from collections.abc import Sequence

import numpy as np

from lexloom.text.folding import fold_case, with_final_sigma
from lexloom.text.index import build_slots, find_all, sequence_keys
from lexloom.text.tokenizer import Tokenizer, Tokens

LINE_END, UNKNOWN = "</s>", "<unk>"
# How corpora and vocabularies mark a word that was left out.
UNKNOWN_SPELLINGS = frozenset(
    {"UNK", "UUUNKKK"}
    | {
        form.format(name)
        for form in ("<{}>", "[{}]", "_{}", "_{}_", "__{}__")
        for name in ("unk", "UNK", "Unk", "unknown", "UNKNOWN", "oov", "OOV")
    }
)


class Vocabulary:
    """`words` are as people spell them, and `spellings` are the folded forms that find them."""

    def __init__(self, words: Sequence[str], tokenizer: Tokenizer) -> None:
        self.words, self.tokenizer = list(words), tokenizer
        self.spellings = spell(self.words, tokenizer)
        self.slots = build_slots(self.spellings.keys)

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, tokens: Tokens) -> np.ndarray:
        """Each token's id, or -1 for a word that is not here."""
        ids = np.empty(len(tokens.keys), np.int32)
        find_all(self.slots, tokens.keys, ids)
        return ids

    def tokenize(self, text: str) -> list[str]:
        """A known word is spelled as it is here. Any other is the same in capitals as without."""
        ids, tokens = self.ids(self.tokenizer.split_all([text])[0]), self.tokenizer.split(text)
        if self.tokenizer.folds_case and not text.isascii():
            tokens = [with_final_sigma(fold_case(token)) for token in tokens]
        return [
            token if word < 0 else self.words[word]
            for word, token in zip(ids.tolist(), tokens, strict=True)
        ]


def spell(words: Sequence[str], tokenizer: Tokenizer) -> Tokens:
    """Ready-made words in the form that the tokenizer gives."""
    words = tokenizer.fold(words)
    spelled = f" {' '.join(words)} ".encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(spelled, np.int32).copy()
    starts = np.zeros(len(words) + 1, np.int64)
    (np.fromiter(map(len, words), np.int64, len(words)) + 1).cumsum(out=starts[1:])
    keys = np.empty(len(words), np.uint64)
    sequence_keys(characters, starts[:-1] + 1, starts[1:], keys)
    return Tokens(characters, starts, keys)
