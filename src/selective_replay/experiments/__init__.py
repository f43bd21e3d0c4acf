"""The paper's experiments: many runs, each kept once it has finished."""
