"""Words and their ids."""

from collections.abc import Sequence

import numpy as np

from lexloom.text.folding import fold_case, with_final_sigma
from lexloom.text.index import build_slots, find_all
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
