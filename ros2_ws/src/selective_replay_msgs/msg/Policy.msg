# A trained policy. The topic is latched, so a driver that starts late gets the newest.
std_msgs/Header header

uint64 version  # Counts from 1, and equals the version in the model's metadata.
string sha256   # Of the model, in hexadecimal.
uint8[] model   # A self-contained ONNX file of at most 64 MiB.

string run  # As in Scene.
