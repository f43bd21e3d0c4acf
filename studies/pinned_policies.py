"""The hash of policy.onnx after four runs. On one machine, a refactoring must not change any.

python -m studies.pinned_policies [KEY=VALUE ...]
"""

import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from selective_replay.settings.loading import PAPER_PRESET

BAGS = Path(__file__).parents[1] / "tests" / "saved" / "bags_format_1" / "archive"
UNTESTED = "evaluation.episodes=1", "evaluation.interim_episodes=0", "run.report=false"
RUNS = {
    "default": ("curriculum.episodes=60",),
    "distribution": (f"--config={PAPER_PRESET}", "curriculum.episodes=60"),
    "bags": ("--bag", str(BAGS), "vehicle.centre_ahead=1.4", "learner.updates_per_transition=1"),
    "CartPole": ("curriculum.tasks=CartPole-v1", "curriculum.episodes=100"),
}


def policy_hash(arguments: tuple[str, ...]) -> str:
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "selective_replay", "train", *UNTESTED, *sys.argv[1:]]
        subprocess.run([*command, *arguments, "--out", out], check=True, timeout=900, stdout=2)
        return hashlib.sha256(Path(out, "policy.onnx").read_bytes()).hexdigest()[:16]


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        for name, digest in zip(RUNS, pool.map(policy_hash, RUNS.values()), strict=True):
            print(name, digest)
