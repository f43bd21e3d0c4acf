"""What a vehicle sees and does at an intersection, free of any simulator or network."""
