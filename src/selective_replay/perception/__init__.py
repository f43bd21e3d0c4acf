"""From a vehicle's messages to its pose and to tracked objects."""
