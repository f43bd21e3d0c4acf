"""The one crossing loop, and what is learned from a pass of a junction. It does no I/O."""
