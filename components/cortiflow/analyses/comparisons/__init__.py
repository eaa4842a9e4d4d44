"""One subject's models against each other: in pairs, all at once, as parts of a joint model, or in a series."""
