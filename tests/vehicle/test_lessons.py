"""The worker process that learns from a live vehicle's passes."""

from contextlib import closing

import numpy as np
import psutil

from selective_replay.vehicle.lessons import Lessons

from tests.support.rig import Rig
from tests.support.road import crossing_car


def test_the_worker_gives_what_this_process_would_and_a_dead_one_is_replaced():
    rig = Rig(things=[crossing_car(9, 3)])
    rig.until(lambda: rig.lessons)
    before = set(psutil.Process().children())
    with closing(Lessons(rig.settings)) as lessons:
        lessons.submit(rig.finished[0])
        started = set(psutil.Process().children()) - before
        (worker,) = (each for each in started if "LokyProcess" in " ".join(each.cmdline()))
        worker.kill()
        assert (list(lessons.done(60)), lessons.lost) == ([], 1)
        lessons.submit(rig.finished[0])
        (lesson,) = lessons.done(60)
    assert lesson.record == rig.lessons[0].record
    np.testing.assert_equal(tuple(lesson.transitions), tuple(rig.lessons[0].transitions))
