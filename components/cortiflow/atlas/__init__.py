"""What weights mean: semantic axes and their colours, categories, and the words that describe them."""
