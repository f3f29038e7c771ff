"""The bag-of-features network and its training steps, whatever it is trained to predict."""
