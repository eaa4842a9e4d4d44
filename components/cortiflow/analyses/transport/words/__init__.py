"""Words for directions in a feature space: the nearest in a vocabulary, and a language model's labels."""
