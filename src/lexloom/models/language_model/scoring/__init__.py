"""From a trained network to probabilities, perplexities and flaws."""
