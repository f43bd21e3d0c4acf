# The built-in roundabout, at a size that no run trains on.
family: roundabout
radius: 11
speed_limit: [7, 9]
rate: [0.16, 0.22]
go_speed: [6, 9]
