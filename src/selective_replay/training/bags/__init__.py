"""Training from an archive of bags, each recording once."""
