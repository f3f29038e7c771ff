"""The losses, layers and optimizers that several models share: arrays in, arrays out."""
