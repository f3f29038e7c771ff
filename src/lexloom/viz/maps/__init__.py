"""Maps of word vectors: their layout, as a figure and as a page."""
