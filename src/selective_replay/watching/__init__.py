"""Showing what a policy does."""
