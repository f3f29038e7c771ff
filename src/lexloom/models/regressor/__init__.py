"""The text regressor: a bag of features with one output, trained on a number for each text."""
