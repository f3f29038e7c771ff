"""The language model and the text classifier."""
