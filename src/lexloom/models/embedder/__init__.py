"""The skip-gram embedder."""
