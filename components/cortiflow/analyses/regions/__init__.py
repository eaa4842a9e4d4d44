"""Which hemisphere and which regions each target lies in."""
