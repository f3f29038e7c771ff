"""Maps of word vectors: their layout, and the interactive page."""
