"""One extractor per feature kind."""
