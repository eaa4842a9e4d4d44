"""What the kinds that read sounds and videos share: one decoding of each file, and one clock."""
