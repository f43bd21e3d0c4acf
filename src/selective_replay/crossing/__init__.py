"""One pass of a junction: actions, the ego's motion, the state machine, and what it teaches."""
