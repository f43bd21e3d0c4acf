"""What keeps a vehicle safe whatever its policy has learned."""
