# Turn left into a road with one lane each way.
manoeuvre: left
lanes: 1
traffic:
  rate: 0.2
  speed_limit: 20
