# Cross a road with one lane each way.
manoeuvre: forward
lanes: 1
traffic:
  rate: 0.2
  speed_limit: 20
