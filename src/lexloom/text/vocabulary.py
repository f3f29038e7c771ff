"""Words and their ids."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lexloom.text.folding import fold_case, with_final_sigma
from lexloom.text.index import add_all, build_slots, find_all, sequence_keys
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
        self.spellings = tokenizer.spell(self.words)
        self.slots = build_slots(self.spellings.keys)

    def __len__(self) -> int:
        return len(self.words)

    def rebuilding(self) -> tuple[list[np.ndarray], list[Callable[[], None]]]:
        """For an export: the arrays to store, and the kernel calls that fill the hash table."""
        characters, starts, keys = self.spellings
        firsts = starts[:-1] + 1
        hashing = partial(sequence_keys, characters, firsts, starts[1:], keys)
        stored = [self.tokenizer.table, characters, firsts, starts]
        return stored, [hashing, partial(add_all, self.slots, keys)]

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
