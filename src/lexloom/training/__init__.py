"""The one training loop: schedule, validation, history, checkpoints and progress."""
