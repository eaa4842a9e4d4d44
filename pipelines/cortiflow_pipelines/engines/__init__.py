"""Running a plan's tasks, here or on a cluster."""
