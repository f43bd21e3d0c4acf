"""Measures, tables and pages for runs and experiments."""
