# A left turn into a town road with trucks, seen by a sensor that judges speeds poorly.
manoeuvre: left
lanes: 1
traffic:
  rate: 0.2
  speed_limit: 14
  vehicles: {car: 3, truck: 1}
perception:
  position_noise: 0.3
  velocity_noise: 1.5
