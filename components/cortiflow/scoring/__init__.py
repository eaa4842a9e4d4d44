"""The stage that tests predictions."""
