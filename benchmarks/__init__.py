"""Speed and memory, beside rivals. `make bench` runs them."""
