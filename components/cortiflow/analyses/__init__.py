"""What is made of the scores: regions, summaries, comparisons of models, and variability between subjects."""
