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
