environment: CartPole-v1
arguments:
  max_episode_steps: 200
attributes:
  force_mag: 4
success_return: 200
