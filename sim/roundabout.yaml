# Enter a roundabout. Some of its traffic leaves before it reaches the ego.
family: roundabout
radius: [14, 24]
training_radius: [10, 32]
speed_limit: [7, 9]
rate: [0.16, 0.22]
go_speed: [6, 9]
