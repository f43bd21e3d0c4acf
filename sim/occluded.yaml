# Turn left or cross where buildings, hedges and parked vans hide the main road and a footway.
family: occluded
radius: [4, 7]
speed_limit: [8, 12]
rate: [0.09, 0.14]
people: [0.01, 0.03]
go_speed: [5, 10]
range: [70, 150]
vehicles_hide: true
side_streets: 0.2
