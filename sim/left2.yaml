# Turn left over two lanes, into a road with two lanes each way.
manoeuvre: left
lanes: 2
traffic:
  rate: 0.2
  speed_limit: 20
