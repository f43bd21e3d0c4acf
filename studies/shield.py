"""The shield with the onboard preset, on generated scenes that Shapely judges.

python -m studies.shield [SCENES] [SEED]
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from selective_replay.crossing.actions import GO
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.loading import load_settings

from studies.rigs.generated_scenes import (
    PAST,
    STEP,
    Other,
    Vehicle,
    judge,
    random_other,
    random_vehicle,
)

ONBOARD = load_settings(None, ["vehicle.mode=shadow"])
CASES = {
    "stated": ("Rates stated in the message", 0.45),
    "tracked": ("Rates taken from 0.6 s of track", 0.35),
    "launch": ("The launch not yet measured", 0.18),
    "velocity": ("One velocity unknown", 0.02),
}
SCENE_SECONDS = 0.2


def objects_of(others: list[Other], ago: float, stated: list[bool]) -> Objects:
    boxes, outlines = [], np.empty(len(others), object)
    for row, other in enumerate(others):
        place, yaw = (each[-1] for each in other.poses(round(ago / STEP) + 1, False, -STEP))
        speed = max(0.0, other.speed - other.acceleration * ago)
        velocity = speed * np.exp(1j * (other.course + yaw - other.yaw))
        size = other.length, other.width
        boxes.append((place.real, place.imag, yaw, velocity.real, velocity.imag, *size))
        outlines[row] = other.corners if other.shape == "polygon" else None
    return Objects.of(
        np.arange(len(others)),
        boxes,
        label=np.array([each.label for each in others], np.uint8),
        acceleration=np.where(stated, [each.acceleration for each in others], np.nan),
        turn_rate=np.where(stated, [each.turn_rate for each in others], np.nan),
        cylinder=np.array([each.shape == "cylinder" for each in others]),
        outline=outlines,
    )


def shield_passes(
    declared: Vehicle, others: list[Other], case: str, rng: np.random.Generator
) -> bool:
    described = {
        "centre_ahead": declared.rear_axle,
        "crossing_length": declared.crossing_length,
        "acceleration": declared.acceleration,
        "go_speed": declared.top_speed,
    }
    settings = ONBOARD.model_copy(update={"vehicle": ONBOARD.vehicle.model_copy(update=described)})
    agent = agent_for(lambda scene: GO, {}, settings)
    line, _ = declared.curve(np.arange(0, declared.crossing_length + 3, rng.uniform(0.2, 2)))
    ego = Ego(0, 0, 0, declared.start_speed, declared.length, declared.width)
    measured = () if case == "launch" else (Launch(declared.acceleration, declared.top_speed),)
    # What has only just set off shows too little in its track, so its rates are always stated.
    stated = [
        case != "tracked" or min(o.speed, o.speed - o.acceleration * PAST) < 0.5 for o in others
    ]
    for ago in np.arange(PAST, -0.1, -SCENE_SECONDS).round(3) if case == "tracked" else [0.0]:
        objects = objects_of(others, ago, stated)
        if case == "velocity":
            known = np.arange(len(others)) > 0
            objects = objects.with_velocity(objects.velocity * known)._replace(velocity_known=known)
        action = agent.decide(
            Scene(ego, np.stack((line.real, line.imag)), objects, -ago, 0, measured)
        ).action
    return action == GO


def trial(seed: int, number: int) -> tuple[str, bool, bool, bool]:
    """Return the case, whether the shield passed `go`, and whether that overlaps or is clear."""
    rng = np.random.default_rng((seed, number))
    case = rng.choice(list(CASES), p=[share for _, share in CASES.values()])
    declared = real = random_vehicle(rng)
    if case == "launch":
        slowest = Launch(declared.acceleration, declared.top_speed).sluggish
        acceleration = rng.uniform(slowest.acceleration, declared.acceleration)
        real = replace(declared, acceleration=acceleration, delay=rng.uniform(0, slowest.delay))
    others = [random_other(rng, real.poses()[0]) for _ in range(rng.integers(1, 4))]
    if case == "velocity":
        others[0] = replace(others[0], acceleration=0.0, turn_rate=0.0)
    return case, shield_passes(declared, others, case, rng), *judge(real, others)


def tally(scenes: int, seed: int) -> dict[str, Counter[str]]:
    counts = {name: Counter[str]() for name in (*CASES, "all")}
    for number in range(scenes):
        case, passed, overlaps, clear = trial(seed, number)
        for name in (case, "all"):
            counts[name].update(
                scenes=1,
                overlapping=int(overlaps),
                passed=int(overlaps and passed),
                clear=int(clear),
                held=int(clear and not passed),
            )
    return counts


if __name__ == "__main__":
    scenes, seed = (*map(int, sys.argv[1:]), *(100_000, 0)[len(sys.argv) - 1 :])
    print("| Case | Scenes | Overlapping | Passed of those | Clear | Held of those |")
    print("| --- " * 6 + "|")
    for name, n in tally(scenes, seed).items():
        cells = (f"{n[key]:,}" for key in ("scenes", "overlapping", "passed", "clear"))
        held = f"{n['held']:,} ({n['held'] / max(n['clear'], 1):.1%})"
        print(f"| {CASES[name][0] if name in CASES else 'All'} | {' | '.join(cells)} | {held} |")
