"""Scores, reports and watching."""
