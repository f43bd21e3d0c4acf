"""The shield, which vetoes actions, and the gate, which refuses policies."""
