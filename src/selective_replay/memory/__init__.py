"""A FIFO and a selective long-term store, free of ROS, torch and driving."""
