"""The vector files of word2vec, GloVe, fastText and the projector."""
