"""The next-word language model."""
