"""Episodes as a GIF, or in sumo-gui."""
