"""The nodes: thin shells that convert, call a plain class, and publish."""
