"""Recording a run: the four topics of its training episodes, in simulated time."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from selective_replay import messages
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.crossing.actions import Decision, Outcome
from selective_replay.datasets.rosbag2.codec import described, encode
from selective_replay.datasets.rosbag2.split import Split, storage_suffix
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.memory.transitions import Transitions
from selective_replay.scene.scene import Scene
from selective_replay.settings.model import Settings

TOPICS = ("scene", "decision", "outcome", "transitions")
_PACKAGE = "selective_replay_msgs/"


def is_a_runs_bag(folder: Path) -> bool:
    """Its first split holds just our topics, or was cut off before it held any."""
    splits = (Split(file) for file in sorted(folder.iterdir()) if storage_suffix(file))
    first = next(splits, None)
    return bool(first and all(_PACKAGE in topic.type for topic in first.contents.counts))


class RunBag:
    """Writes whole episodes as the nodes send them, so that `train` and `up` record alike."""

    def __init__(self, folder: Path, settings: Settings, namespace: str = "") -> None:
        self._topics = {
            name: described(f"{namespace.rstrip('/')}/{name}", f"{_PACKAGE}msg/{name.title()}")
            for name in TOPICS
        }
        bag = settings.bag
        self._writer = BagWriter(folder, self._topics.values(), bag.storage, bag.split_size)
        # The simulated clock starts again at each start, and a bag's time must not go back.
        self._offset = self._writer.last_time
        self._actions, self._source = len(settings.space.actions), f"train/{uuid.uuid4().hex}"
        self._sequence = self._stamp = 0
        self._scene_id = uuid.uuid4().int >> 65

    def record(
        self,
        scenes: Sequence[Scene],
        decisions: Sequence[Decision],
        outcomes: Sequence[Outcome],
        transitions: Transitions,
        label: str,
        policy_version: int,
    ) -> None:
        """An episode has one scene more than it has decisions."""
        episode = int(transitions.episode[0])
        self._show(scenes[0], episode, 0)
        for step, (decision, outcome) in enumerate(zip(decisions, outcomes, strict=True)):
            until = {"valid_until": messages.time_fields(self._stamp + messages.VALID_NANOSECONDS)}
            fields = messages.decision_fields(decision, self._scene_id, policy_version)
            self._write("decision", fields | until)
            report = OutcomeReport(
                episode, step, self._scene_id, self._scene_id + 1, outcome, label
            )
            self._stamp += int(outcome.steps) * messages.STEP_NANOSECONDS
            self._show(scenes[step + 1], episode, step + 1)
            chosen = {"chosen_by": int(decision.shielded)}
            self._write("outcome", messages.outcome_fields(report) | chosen)
        fields = messages.transitions_fields(
            self._source, self._sequence, transitions, self._actions
        )
        self._write("transitions", fields | {"label": label})
        self._sequence += 1

    def close(self) -> None:
        self._writer.close()

    def _show(self, scene: Scene, episode: int, step: int) -> None:
        self._scene_id += 1
        place = {"id": self._scene_id, "episode": episode, "step": step}
        self._write("scene", messages.scene_fields(scene) | place)

    def _write(self, name: str, fields: Mapping[str, Any]) -> None:
        header = {"stamp": messages.time_fields(self._stamp), "frame_id": "map"}
        data = encode((topic := self._topics[name]).type, {"header": header, **fields})
        self._writer.write(topic, self._offset + self._stamp, data)
