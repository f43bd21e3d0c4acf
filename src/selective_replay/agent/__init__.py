"""From a scene to an action: encoders, the policy, baselines and rewards."""
