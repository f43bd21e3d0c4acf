"""Lanelet2 maps: reading them, and finding where a vehicle must give way."""
