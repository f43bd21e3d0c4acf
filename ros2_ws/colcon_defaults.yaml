# The selective_replay package is the repository itself, one folder up.
build:
  base-paths: [src, ..]
list:
  base-paths: [src, ..]
test:
  base-paths: [src, ..]
