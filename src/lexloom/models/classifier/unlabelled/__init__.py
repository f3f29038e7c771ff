"""Semi-supervised learning: self-training on unlabelled text, with or without a teacher."""
