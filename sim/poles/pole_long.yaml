environment: CartPole-v1
arguments:
  max_episode_steps: 200
attributes:
  length: 1.0
  polemass_length: 0.1
success_return: 200
