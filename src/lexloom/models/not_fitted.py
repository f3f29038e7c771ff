"""The error of an untrained model in a program that uses scikit-learn. Both of theirs catch it."""

from sklearn import exceptions

from lexloom import errors


class NotFittedError(errors.NotFittedError, exceptions.NotFittedError):
    pass
