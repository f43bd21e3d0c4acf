# Turn left or cross, where others slow down and turn off.
family: turning
radius: [4, 9]
training_radius: [4, 13]
speed_limit: [11, 17]
rate: [0.07, 0.12]
turning: [0.3, 0.5]
side_streets: 0.3
