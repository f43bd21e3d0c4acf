# What was really done after a scene, and what came of it. Sent when the action has finished.
uint8 ONGOING=0
uint8 SUCCESS=1
uint8 COLLISION=2
uint8 TIMEOUT=3

uint8 BY_DRIVER=0  # The driver node's decision was followed.
uint8 BY_SHIELD=1
uint8 BY_PERSON=2

std_msgs/Header header  # When the action finished.
uint64 episode
uint32 step             # Actions before this one in the episode.
bool test               # As in Scene.
uint64 scene_id         # The scene in which the action began.
uint64 next_scene_id    # The scene in which it finished. That scene is published too, even the last.

uint8 action      # The action carried out: one of Decision's constants.
uint8 chosen_by
float64 duration  # Seconds.
uint8 result

string label  # For reports, such as a task's name. Selection and learning never read it.

string run  # As in Scene.

# Optional, with an episode's last outcome: by step, what going would have done in place of waiting.
uint8[] counterfactual_result      # ONGOING where that is not known.
float64[] counterfactual_duration  # Seconds.
