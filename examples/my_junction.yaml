# A left turn at a depot, where trucks and buses drive slowly on a wide road.
manoeuvre: left
lanes: 2
traffic:
  rate: 0.06
  speed_limit: 5
  vehicles: {car: 1, truck: 1, bus: 1}
