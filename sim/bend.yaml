# Turn into a road that curves, from the inner or the outer side.
family: bend
radius: [40, 90]
training_radius: [28, 140]
speed_limit: [11, 17]
rate: [0.12, 0.2]
