environment: CartPole-v1
arguments:
  max_episode_steps: 200
attributes:
  length: 0.15
  polemass_length: 0.015
success_return: 200
