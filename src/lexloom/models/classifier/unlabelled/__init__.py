"""Learning from unlabelled text, by training on confident guesses at its labels."""
