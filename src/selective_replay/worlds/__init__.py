"""Where episodes happen: the `World` protocol, tasks, SUMO and Gymnasium."""
