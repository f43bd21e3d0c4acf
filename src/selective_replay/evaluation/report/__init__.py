"""Measures, tables, plots and the HTML report."""
