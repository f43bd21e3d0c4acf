"""The training loop, its curriculum and its run folder. Start with algorithm.py."""
