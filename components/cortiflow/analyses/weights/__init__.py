"""What the atlas and transport share: one feature space's weights, their moments, and their principal axes."""
