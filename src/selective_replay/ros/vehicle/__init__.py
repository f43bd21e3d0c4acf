"""What the adapter node hears from a vehicle, and what it tells the vehicle."""
