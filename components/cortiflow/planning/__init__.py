"""The building blocks that a study's tasks are planned with."""
