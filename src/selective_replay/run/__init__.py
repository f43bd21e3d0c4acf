"""A run's folder: its saved settings, its history, resuming it, and where its memory came from."""
