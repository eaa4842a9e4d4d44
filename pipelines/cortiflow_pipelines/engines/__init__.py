"""Running a study, here or on a cluster. Every engine plans it, sees its tasks through, and records the outcome."""
