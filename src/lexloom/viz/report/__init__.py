"""One page that explains a model: what it holds, how it trained, and how it does on data."""
