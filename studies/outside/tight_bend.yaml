# The built-in bend, at a size that no run trains on.
family: bend
radius: 30
speed_limit: [11, 17]
rate: [0.12, 0.2]
