"""How a classifier is trained: its data, its steps, and its validation."""
