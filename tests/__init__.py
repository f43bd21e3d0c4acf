"""Unit tests mirror src. Those in system/ start processes, or run whole trainings."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
