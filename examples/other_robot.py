"""Another robot's node: it publishes its experience, and acts on the policies that come back.

Gymnasium's CartPole stands in for the robot. In two terminals, with the same ROS_DOMAIN_ID:

    selective-replay up environment.shape=4 environment.actions=2
    python examples/other_robot.py
"""

import os
import uuid

os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import gymnasium
import numpy as np
import onnxruntime
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from selective_replay_msgs.msg import Policy, Transitions

EXPLORATION = 0.1


class Robot(Node):
    def __init__(self) -> None:
        super().__init__("robot")
        self._env, self._rng = gymnasium.make("CartPole-v1"), np.random.default_rng()
        self._source, self._episode = uuid.uuid4().hex, 0
        self._policy: onnxruntime.InferenceSession | None = None
        self._publisher = self.create_publisher(Transitions, "transitions", 1000)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Policy, "policy", self._on_policy, latched)
        self.create_timer(0.05, self._run_episode)

    def _on_policy(self, message: Policy) -> None:
        self._policy = onnxruntime.InferenceSession(bytes(message.model))
        self._version = message.version

    def _choose(self, observation: np.ndarray) -> int:
        if self._rng.random() < EXPLORATION:
            return int(self._rng.integers(2))
        return int(self._policy.run(["q_values"], {"observation": observation[None]})[0].argmax())

    def _run_episode(self) -> None:
        if self._policy is None or not self._publisher.get_subscription_count():
            return
        message = Transitions(source=self._source, sequence=self._episode, label="cartpole")
        message.observation_shape, message.num_actions = [4], 2
        (observation, _), ended = self._env.reset(), False
        while not ended:
            action = self._choose(observation)
            after, reward, terminated, truncated, _ = self._env.step(action)
            message.episode.append(self._episode)
            message.step.append(len(message.step))
            message.observation.extend(observation)
            message.action.append(action)
            message.reward.append(reward)
            message.duration.append(1)
            message.next_observation.extend(after)
            message.terminated.append(terminated)
            message.truncated.append(truncated)
            observation, ended = after, terminated or truncated
        self._publisher.publish(message)
        self._episode += 1
        print(f"{len(message.step)} steps with policy {self._version}", flush=True)


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(Robot())
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
