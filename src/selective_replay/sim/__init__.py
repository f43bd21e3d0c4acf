"""The intersections, simulated by SUMO."""
