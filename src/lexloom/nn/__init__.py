"""Layers, losses and optimizers: arrays in, arrays out, forward beside backward."""
