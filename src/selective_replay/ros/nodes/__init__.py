"""The nodes. Each converts messages, calls a plain class and publishes."""
