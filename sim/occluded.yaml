# Turn left or cross where buildings, hedges and parked vans hide the main road and a footway.
family: occluded
radius: [4, 7]
speed_limit: [9, 14]
rate: [0.1, 0.16]
people: [0.02, 0.04]
go_speed: [5, 10]
range: [70, 150]
vehicles_hide: true
