"""Recording a run: what passes on its four topics, in simulated time."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selective_replay import messages
from selective_replay.crossing.actions import ACTIONS
from selective_replay.agent.agent import Rollout
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.datasets.rosbag2.codec import described, encode
from selective_replay.datasets.rosbag2.split import Split, storage_suffix
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import BagSettings

TOPICS = ("scene", "decision", "outcome", "transitions")
_PACKAGE = "selective_replay_msgs/"


def is_a_runs_bag(folder: Path) -> bool:
    """Its first split holds just our topics, or was cut off before it held any."""
    splits = (Split(file) for file in sorted(folder.iterdir()) if storage_suffix(file))
    first = next(splits, None)
    return bool(first and all(_PACKAGE in topic.type for topic in first.contents.counts))


class RunBag:
    def __init__(self, folder: Path, settings: BagSettings, namespace: str = "") -> None:
        self._topics = {
            name: described(f"{namespace.rstrip('/')}/{name}", f"{_PACKAGE}msg/{name.title()}")
            for name in TOPICS
        }
        self._writer = BagWriter(
            folder, self._topics.values(), settings.storage, settings.split_size
        )
        # The simulated clock starts again at each start, and a bag's time must not go back.
        self._offset = self._writer.last_time

    def write(self, topic: str, data: bytes, stamp: int = 0) -> None:
        time = max(self._writer.last_time, self._offset + stamp)
        self._writer.write(self._topics[topic], time, data)

    def close(self) -> None:
        self._writer.close()


class RolloutRecorder(RunBag):
    """Writes the messages that the nodes would have sent, for the loop that has no nodes."""

    def __init__(self, folder: Path, settings: BagSettings) -> None:
        super().__init__(folder, settings)
        self._source = f"train/{uuid.uuid4().hex}"
        self._sequence = self._stamp = self._step = 0
        self._scene_id = uuid.uuid4().int >> 65

    def record(self, episode: Rollout, test: bool, label: str, policy_version: int) -> None:
        self._episode, self._test, self._step = int(episode.transitions.episode[0]), test, 0
        self._show(episode.percepts[0])
        for decision, outcome, scene in zip(
            episode.decisions, episode.outcomes, episode.percepts[1:], strict=True
        ):
            until = {"valid_until": messages.time_fields(self._stamp + messages.VALID_NANOSECONDS)}
            self._send(
                "decision",
                messages.decision_fields(decision, self._scene_id, policy_version) | until,
            )
            ids = self._scene_id, self._scene_id + 1
            going = episode.counterfactuals if scene is episode.percepts[-1] else ()
            report = OutcomeReport(self._episode, self._step, *ids, outcome, label, going)
            self._step += 1
            self._stamp += int(outcome.steps) * messages.STEP_NANOSECONDS
            self._show(scene)
            chosen = {"test": test, "chosen_by": int(decision.shielded)}
            self._send("outcome", messages.outcome_fields(report) | chosen)
        if not test:
            fields = messages.transitions_fields(
                self._source, self._sequence, episode.transitions, len(ACTIONS)
            )
            self._send("transitions", fields | {"label": label})
            self._sequence += 1

    def _show(self, scene: Scene) -> None:
        self._scene_id += 1
        place = {"id": self._scene_id, "episode": self._episode, "step": self._step}
        self._send("scene", messages.scene_fields(scene) | place | {"test": self._test})

    def _send(self, topic: str, fields: Mapping[str, Any]) -> None:
        header = {"stamp": messages.time_fields(self._stamp), "frame_id": "map"}
        self.write(
            topic, encode(self._topics[topic].type, {"header": header, **fields}), self._stamp
        )
