"""The one exception that a user's mistake raises."""


class LexloomError(ValueError):
    """Bad input, a bad option or a bad file. The message names the place and the cause."""
