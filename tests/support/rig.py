"""The adapter's and the driver's classes wired to a car, with a policy that always goes."""

from collections import Counter, deque
from contextlib import suppress

from selective_replay import InputError
from selective_replay.crossing.actions import GO, Decision
from selective_replay.datasets.rosbag2.plan import ODOMETRY
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.perception.messages import read_objects, twist_frame_of
from selective_replay.perception.odometry import Odometer, read_odometry
from selective_replay.settings.loading import load_settings
from selective_replay.vehicle.lessons import lesson_of
from selective_replay.vehicle.moments import review
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.pilot import Pilot
from selective_replay.vehicle.surroundings import Surroundings

from tests.support.road import STEP, Car, merged, message


class Rig:
    def __init__(self, *assignments, mode="active", path=(-10, 1000), answers=True, **car):
        self.settings = settings = load_settings(None, [f"vehicle.mode={mode}", *assignments])
        self.car, self.answers, self.requested = Car(**car), answers, True
        self.questions, self.told, self.commands, self.waits = [], [], [], []
        self.finished, self.lessons, self.clips = [], [], []
        self.store = None
        self._unanswered, self._odometer = deque(), Odometer()
        self._agent = agent_for(lambda scene: GO, {}, settings)
        self.surroundings = Surroundings(settings.vehicle, twist_frame_of(self.car.kind, "auto"))
        self.pilot = Pilot(
            settings.vehicle, settings.driver, self.surroundings, self._ask, self._tell
        )
        self.crossing, self._silence = self.pilot.crossing, 0.0
        self.plan(path, "map")

    @property
    def command(self):
        return self.crossing.command.speed

    def plan(self, points, frame):
        fields = merged(self.car.path(points), {"header": {"frame_id": frame}})
        self.surroundings.add_path("nav_msgs/msg/Path", message("nav_msgs/msg/Path", fields))

    def drive(self, seconds, odometry=True, objects=True, changes=None):
        """Return the commands of that time. `changes` are to the odometry's fields."""
        car, first = self.car, len(self.commands)
        for _ in range(round(seconds / STEP)):
            car.step(self.command)
            self._silence += STEP
            read = read_odometry(message(ODOMETRY, merged(car.odometry(), changes or {})))
            if odometry and (checked := self._odometer.add(read)):
                self._silence = 0.0
                self.pilot.follow(checked, self.requested)
            else:
                self.crossing.miss_odometry(self._silence)
            if odometry and objects and car.objects_due:
                with suppress(InputError):  # The node counts what it refuses.
                    self.pilot.see(read_objects(car.kind, message(car.kind, car.objects())))
            while self._unanswered:
                question = self._unanswered.popleft()
                if self.answers:
                    self.pilot.answer(question.id, self._agent.decide(question.scene))
            for finished in self.pilot.finished():
                self._learn(finished)
            self.commands.append(self.command)
        return set(self.commands[first:])

    def until(self, condition, seconds=30):
        deadline = self.car.time + seconds
        while not condition():
            assert self.car.time < deadline
            self.drive(STEP)

    def answer(self, action, **fields):
        self.pilot.answer(self.questions[-1].id, Decision(action, **fields))

    def finish(self):
        for finished in self.pilot.finish():
            self._learn(finished)

    def _learn(self, finished):
        self.finished.append(finished)
        self.lessons.append(lesson_of(finished, self.settings, self.store))
        self.pilot.learn(self.lessons[-1])
        passage = Passage(finished.passed, self.settings.vehicle)
        reviewed = review(passage, finished.views, Counter())
        self.waits.append(reviewed.moments if reviewed else [])
        self.clips += [reviewed.clip] if reviewed else []

    def _ask(self, question):
        self.questions.append(question)
        self._unanswered.append(question)

    def _tell(self, report, chooser):
        self.told.append((report.outcome.action, report.outcome.result, chooser))
