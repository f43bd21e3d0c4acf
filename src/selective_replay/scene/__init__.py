"""What a vehicle knows at one moment, and the geometry of what may happen next."""
