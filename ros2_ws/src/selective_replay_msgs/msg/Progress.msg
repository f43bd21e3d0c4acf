# How far the learner has come, since the run began. Latched, and sent whenever it has caught up.
std_msgs/Header header

MemoryStatus memory     # The experience that the counts below answer to.
uint64 updates
uint64 skipped_updates  # Dropped because the learner was too far behind.
uint64 policy_version   # The newest policy that it has published.

string run          # As in Scene.
string policy_name  # The first 16 digits of that policy's SHA-256.
