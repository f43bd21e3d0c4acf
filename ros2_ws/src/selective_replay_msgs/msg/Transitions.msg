# One-step experience of any agent with discrete actions: up to 10,000 transitions, as flat arrays.
# An episode may span messages, and a message may hold several episodes.
std_msgs/Header header

string source    # Names the publisher, and is new each time it starts. At most 256 characters.
uint64 sequence  # Counts the source's messages from 0. A number that comes again is ignored.
string label     # For reports, such as a task's name. Selection and learning never read it.

uint32[] observation_shape
uint32 num_actions

# One value for each transition.
uint64[] episode
uint32[] step       # Counts from 0 in each episode.
int32[] action      # The action that was carried out.
float32[] reward
float32[] duration  # In the steps that the discount applies to: 0.2 s for driving, 1 if unsure.
bool[] terminated   # Nothing follows, so the next observation has no value.
bool[] truncated    # The episode was cut off, so the next observation keeps its value.

# One observation for each transition, in row-major order.
float32[] observation
float32[] next_observation  # Empty for the encoder "encounters", whose transitions are all terminal.

# Further columns: for each transition, one value for each name. Readers skip unknown names.
# "derived" is 1 for a counterfactual: the action was not taken, and its outcome was worked out.
# "result" is that of Outcome.msg. Without it, the reward tells a collision from a success.
# "alternatives" is for "encounters". Bit 2k says that the outcome of manoeuvre k is known, and
# bit 2k+1 that it collides.
string[] extra_names
float64[] extra_values
