"""One reader per dataset kind."""
