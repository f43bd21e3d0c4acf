"""The settings, and loading them from YAML, KEY=VALUE and ROS parameters."""
