"""Keys, and what they guard: credentials, signed links and masked values."""
