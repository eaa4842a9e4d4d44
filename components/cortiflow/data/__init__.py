"""The common data model, and readers for the files that users bring."""
