"""Poses as rows of seven numbers: x, y, z, and a quaternion's x, y, z and w."""

from typing import Any

import numpy as np

Row = tuple[float, ...]


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def frame_name(frame_id: str) -> str:
    """Bags that were converted from ROS 1 may begin a frame's name with a slash."""
    return frame_id.lstrip("/")


def pose_row(position: Any, quaternion: Any) -> Row:
    p, q = position, quaternion
    return p.x, p.y, p.z, q.x, q.y, q.z, q.w


def matrices(poses: np.ndarray) -> np.ndarray:
    """Return a 4 x 4 transform for each row. A quaternion of zeros counts as no rotation."""
    quaternions = poses[:, 3:]
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    x, y, z, w = (quaternions / np.where(lengths > 0, lengths, 1)).T
    result = np.zeros((len(poses), 4, 4))
    result[:, :3, :3] = np.transpose(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ],
        (2, 0, 1),
    )
    result[:, :3, 3], result[:, 3, 3] = poses[:, :3], 1
    return result


def inverted(transforms: np.ndarray) -> np.ndarray:
    result = transforms.copy()
    result[:, :3, :3] = back = transforms[:, :3, :3].transpose(0, 2, 1)
    result[:, :3, 3:] = -back @ transforms[:, :3, 3:]
    return result


def yaws(transforms: np.ndarray) -> np.ndarray:
    return np.arctan2(transforms[:, 1, 0], transforms[:, 0, 0])


def interpolated(at: np.ndarray, times: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Return the poses at other times. Beyond either end, the nearest one holds."""
    poses = poses.copy()
    # A quaternion and its negative are one rotation, and publishers flip between them.
    flipped = np.sum(poses[1:, 3:] * poses[:-1, 3:], axis=1) < 0
    poses[1:, 3:] *= np.where(flipped.cumsum() % 2, -1, 1)[:, None]
    return np.stack([np.interp(at, times, column) for column in poses.T], axis=1)
