"""Recorded traffic as a task."""
