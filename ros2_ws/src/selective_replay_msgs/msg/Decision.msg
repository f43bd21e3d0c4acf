# What the driver advises for one scene. A new policy may bring a second decision for that scene.
uint8 GO=0      # Drive along the path. Only a vehicle's adapter may withdraw it.
uint8 WAIT_1=1  # Wait for 1, 2, 4 or 8 steps of 0.2 s.
uint8 WAIT_2=2
uint8 WAIT_4=3
uint8 WAIT_8=4

std_msgs/Header header               # The scene's.
uint64 scene_id
uint64 policy_version                # 0 if there is no policy.
builtin_interfaces/Time valid_until  # Do not begin the action after this, by the scene's clock.

uint8 action
bool exploratory    # The action was drawn at random.
bool shielded       # The action was to go, and the shield made it a wait.
float32[] q_values  # The policy's value for each action. Empty if it could not judge the scene.
string reason       # Why the policy was not followed. Empty if it was, or if exploring.

string run  # As in Scene.

float32 risk  # The predicted chance that going now collides. NaN if the policy predicts none.
