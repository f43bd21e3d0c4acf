"""Bags for tests. Those of `foreign_bag` are written by rosbags, not by our own writer."""

import hashlib
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from selective_replay.datasets.rosbag2.codec import described, encode, known_types
from selective_replay.datasets.rosbag2.experience import Experience
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.plan import TRANSITIONS
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.memory.transitions import Transitions
from selective_replay.messages import transitions_fields
from selective_replay.run.folder import RunFolder
from selective_replay.run.lineage import open_memory
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.loading import load_settings

from studies.drive_bags import AUTOWARE, VEHICLE, Sensors, recording, write_bag
from studies.rigs.sumo_drives import Drive
from tests.support.helpers import EXACT, TINY_RUN, episode_steps

STORAGES = ("mcap", "sqlite3")
KEEPING_ALL = [*TINY_RUN, *EXACT, "memory.strategy=distribution", "memory.episodic=2000"]
TEXT = "std_msgs/msg/String"
WAITED = 40
"""Steps for which the ego of `drive_past` waits."""


def texts(count, length=300):
    rng = np.random.default_rng(0)
    return [encode(TEXT, {"data": rng.bytes(length // 2).hex()}) for _ in range(count)]


def own_bag(folder, messages, storage="mcap", split_size=2**30, kind=TEXT, name="/chatter"):
    topic = described(name, kind)
    with closing(BagWriter(folder, [topic], storage, split_size)) as writer:
        for time, data in enumerate(messages, writer.last_time + 1):
            writer.write(topic, time, data)
    return folder


def foreign_bag(folder, messages, storage, compression="none", version=9):
    writer = Writer(folder, version=version, storage_plugin=StoragePlugin[storage.upper()])
    if compression != "none":
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/chatter", TEXT, typestore=known_types())
        for time, data in enumerate(messages, 1):
            writer.write(connection, time, data)
    return folder


def episode_messages(count, source="car", length=6, **options):
    episodes = (episode_steps(length, episode, **options) for episode in range(count))
    fields = (transitions_fields(source, i, steps, 5) for i, steps in enumerate(episodes))
    return [encode(TRANSITIONS, each) for each in fields]


def transitions_bag(folder, messages, **options):
    return own_bag(folder, messages, kind=TRANSITIONS, name="/transitions", **options)


def day_file(path, day, episodes=10, **options):
    """A bare file of one day's recording. Observations tell the day, episode and step."""
    steps = (episode_steps(6, 100 * day + episode, **options) for episode in range(episodes))
    fields = (transitions_fields("car", i, each, 5) for i, each in enumerate(steps))
    topic = described("/transitions", TRANSITIONS)
    with TemporaryDirectory() as name:
        with closing(
            BagWriter(Path(name), [topic], path.suffix[1:].replace("db", "sqlite"), 2**30)
        ) as writer:
            for second, each in enumerate(fields, 86_400 * day):
                writer.write(topic, second * 10**9, encode(TRANSITIONS, each))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(next(Path(name).glob(f"*{path.suffix}")).read_bytes())
    return path


def days_learned(run):
    """Count the memory's rows by their day. It must have had room for all, and none twice."""
    memory = open_memory(RunFolder(run))[0]
    rows = memory.episodic.contents().observation[:, 0, 0]
    assert len(set(rows.tolist())) == len(rows) == memory.offered
    return Counter((1024 * rows // 100).astype(int).tolist())


def only_bag(path):
    (bag,) = find_bags(path)
    return bag


def payloads(bag, name="/chatter"):
    return [data for _, _, data in bag.messages({name})]


def fingerprint(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {f: (f.stat().st_mtime_ns, hashlib.sha256(f.read_bytes()).digest()) for f in files}


def drive_past(*arrivals):
    """The ego waits 8 s, then heads along y at 2.5 m/s². Cars cross y = 6 at the given seconds."""
    scenes = []
    for step in range(WAITED + 32):
        now, going = step * 0.2, max(0, step - WAITED) * 0.2
        ego = Ego(0.0, -2.5 + 1.25 * going**2, np.pi / 2, 2.5 * going, 5.0, 1.8)
        cars = [(15 * (now - at), 6, 0, 15, 0, 5, 1.8) for at in arrivals]
        path = np.array([[0.0, 0], [-2.5, 60]])
        scenes.append(Scene(ego, path, Objects.of(range(len(cars)), cars)))
    return Drive(0, WAITED, scenes)


def drive_bag(folder, drives, kind=AUTOWARE, noise=0.0, change=lambda recorded: recorded):
    recorded = change(list(recording(drives, Sensors(kind, noise))))
    write_bag(folder, kind, sorted(recorded, key=lambda each: each[0]))
    return folder


def experience_of(path, *assignments):
    """Return all of a bag's rows, and the tally. The encoder's rows are one for each moment."""
    settings = load_settings(None, [VEHICLE, "driver.encoder=objects", *assignments])
    experience = Experience(only_bag(path), settings)
    return Transitions.joined(
        piece.transitions for piece in experience.pieces() if piece
    ), experience.tally
