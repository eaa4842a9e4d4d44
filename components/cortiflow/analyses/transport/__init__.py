"""Individual differences in a model's weights, by optimal transport."""
