"""The `selective-replay` command. Heavy imports wait until a command needs them."""
