# What a vehicle knows at one moment. SI units; every pose and velocity is in header.frame_id,
# a frame with REP 103 axes, and velocities are over the ground. Positions are footprint centres.
# Lists are parallel arrays, because rclpy is slow to build many nested messages.
std_msgs/Header header

uint64 id       # Names this scene. A publisher never uses an id twice, even after a restart.
uint64 episode  # One approach to one intersection.
uint32 step     # Actions finished so far in this episode.
bool test       # A test episode: no exploration, and nothing of it reaches the memory.

float64 ego_x
float64 ego_y
float64 ego_yaw
float64 ego_speed
float64 ego_length
float64 ego_width

# The line that the vehicle means to follow, from its own centre on: 2 to 2,000 points.
float64[] path_x
float64[] path_y

# Up to 2,000 tracked objects. An id stays with its object throughout an episode.
uint64[] object_id
float64[] object_x
float64[] object_y
float64[] object_yaw
float64[] object_vx
float64[] object_vy
float64[] object_length
float64[] object_width

# All that follows is optional. Each list is empty, or has a value for each object.
uint8 UNKNOWN=0
uint8 CAR=1
uint8 TRUCK=2
uint8 BUS=3
uint8 TRAILER=4
uint8 MOTORCYCLE=5
uint8 BICYCLE=6
uint8 PEDESTRIAN=7
uint8 ANIMAL=8
uint8[] object_label
bool[] object_velocity_unknown  # Its vx and vy are then 0, and it may come from any direction.
float64[] object_acceleration   # Along its direction of travel. For NaN, its track is used.
float64[] object_turn_rate      # Likewise.
bool[] object_cylinder          # Its footprint is a disc, whose diameter is its length.
uint16[] object_corners         # Of its outline, which lies within its box. 0 means the box itself.

# The corners of one outline after another, in metres ahead of the object's centre and to its left.
float64[] corner_x
float64[] corner_y

# How the vehicle will cross. For 0 and empty lists, the driver goes by its settings.
float64 crossing_length  # Metres after which it is through.
# Up to 64 launches, between which the real one lies: a delay, then an acceleration up to a speed.
float64[] launch_delay
float64[] launch_acceleration
float64[] launch_speed

string run  # Names the run that sent it. Other publishers leave it empty.

# Paths that a predictor expects objects to take: up to 20,000 points in all. The shield checks them too.
uint16[] predicted_object  # For each path, its object's place in the lists above.
uint16[] predicted_points  # For each path, how many of the points below are its own: 2 or more.
float64[] predicted_time   # Seconds after the scene's stamp, rising along each path.
float64[] predicted_x
float64[] predicted_y
float64[] predicted_yaw

# For a vehicle that asks at every step and can brake or creep. Without closed_loop, the vehicle
# is taken to stand at the stop line, and a GO is final.
bool closed_loop
bool going         # The command in force is to go.
float64 stop_line  # Metres until the vehicle's nose is at the stop line. Negative beyond the line.

# How it would stop now: a delay, then a steady deceleration. For 0, the driver goes by its settings.
float64 braking_deceleration
float64 braking_delay

# The pose of its footprint after each distance: none, or 2 to 4,000. If none, the path is used.
float64[] route_distance  # Metres from where it is now, rising.
float64[] route_x
float64[] route_y
float64[] route_yaw       # Continuous: it does not wrap around at pi.
float64[] route_speed     # The most that it will drive there.

# Up to 64 lanes that it gives way to, with 20,000 points in all.
uint16[] lane_points  # For each lane, how many of the points below are its own: 2 or more.
float64[] lane_width
float64[] lane_speed_limit
bool[] lane_is_crosswalk
float64[] lane_x      # The centre line of one lane after another, in the direction of travel.
float64[] lane_y

# Up to 200 road users that nobody has seen, but who might be coming where the view is blocked.
uint64[] hidden_id
float64[] hidden_x
float64[] hidden_y
float64[] hidden_yaw
float64[] hidden_vx
float64[] hidden_vy
float64[] hidden_length
float64[] hidden_width
uint8[] hidden_label           # This list and the next two may be empty, as for objects.
float64[] hidden_acceleration
float64[] hidden_turn_rate
