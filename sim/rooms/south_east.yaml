environment: selective_replay/FourRooms-v0
arguments:
  goal_room: south_east
