# What the driver advises for one scene. A new policy may bring a second decision for that scene.
uint8 GO=0      # Drive along the path.
uint8 BRAKE=1   # Stop at the stop line, or at once where it is too late for that.
uint8 WAIT_1=1  # Brake, and ask again after 1, 2, 4 or 8 steps of 0.2 s.
uint8 WAIT_2=2
uint8 WAIT_4=3
uint8 WAIT_8=4
uint8 CREEP=5   # Move on at walking pace. Only a closed_loop scene gets this answer.

std_msgs/Header header               # The scene's.
uint64 scene_id
uint64 policy_version                # 0 if there is no policy.
builtin_interfaces/Time valid_until  # Do not begin the action after this, by the scene's clock.

uint8 action
bool exploratory    # The action was drawn at random.
bool shielded       # The shield replaced the policy's action.
float32[] q_values  # The policy's value for each action. Empty if it could not judge the scene.
string reason       # Why the vehicle is not to go, or why the policy was not followed.

string run  # As in Scene.

float32 risk  # The predicted chance that going now collides. NaN if the policy predicts none.

bool has_cause       # One object decided this action.
uint64 cause         # That object's id, from the scene's object_id or hidden_id.
bool revocable       # The driver wants a scene at every step of this GO. Otherwise the GO is final.
float64 stop_within  # For a brake: the most metres to roll on. 0 sets no limit but the stop line.
bool faulty          # The driver could not judge the scene. The vehicle treats it as no decision.
