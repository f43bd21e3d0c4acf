"""Track files: where every road user was, as a drone or a roadside camera saw it."""
