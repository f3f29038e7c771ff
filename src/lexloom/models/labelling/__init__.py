"""What every kind of classifier shares: from probabilities to labels and scores."""
