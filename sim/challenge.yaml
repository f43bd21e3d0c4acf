# Cross a road with three lanes each way.
manoeuvre: forward
lanes: 3
traffic:
  rate: 0.2
  speed_limit: 20
