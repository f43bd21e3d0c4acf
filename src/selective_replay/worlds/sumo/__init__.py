"""Junctions in SUMO."""
