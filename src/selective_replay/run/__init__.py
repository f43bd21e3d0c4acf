"""The parts of a run that `train` and the ROS nodes share."""
