# Turn over two zebra crossings and a cycle lane, into light traffic.
family: crosswalk
radius: [4, 8]
training_radius: [4, 11]
speed_limit: [8, 12]
rate: [0.02, 0.05]
people: [0.02, 0.05]
go_speed: [4, 8]
side_streets: 0.25
