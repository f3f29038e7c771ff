"""Predicts with the `.bin` and `.ftz` files that fastText writes."""
