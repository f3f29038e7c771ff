"""Tokenizer, vocabulary and features: strings in, flat ids and offsets out."""
