"""From a study to its tasks."""
