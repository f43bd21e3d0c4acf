# What the memory has taken in, since the run began. Latched, and sent after each change.
std_msgs/Header header

uint64 episodes       # Episodes that have ended.
uint64 transitions    # Transitions offered to the stores.
uint64 stored         # Slots in use now.
uint64 lost_messages  # Gaps in the sources' sequence numbers.

string run  # As in Scene.

uint64 start  # Differs for each start of the memory, after which its counts may have fallen.
