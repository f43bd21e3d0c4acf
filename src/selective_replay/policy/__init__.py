"""Running exported policies, without torch."""
