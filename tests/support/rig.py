"""The adapter's and the driver's classes wired to a car, with a policy that always goes."""

from collections import deque

from selective_replay.crossing.actions import GO
from selective_replay.datasets.rosbag2.plan import ODOMETRY
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.perception.messages import read_objects, twist_frame_of
from selective_replay.perception.odometry import Odometer, read_odometry
from selective_replay.settings.loading import load_settings
from selective_replay.vehicle.approach import Approach
from selective_replay.vehicle.surroundings import Surroundings

from tests.support.road import STEP, Car, merged, message


class Rig:
    def __init__(self, *assignments, mode="active", path=(-10, 1000), answers=True, **car):
        settings = load_settings(None, [f"vehicle.mode={mode}", *assignments])
        self.car, self.answers, self.requested = Car(**car), answers, True
        self.questions, self.told, self.commands, self.waits = [], [], [], []
        self._unanswered, self._odometer = deque(), Odometer()
        self._agent = agent_for(lambda scene: GO, {}, settings)
        self.surroundings = Surroundings(settings.vehicle, twist_frame_of(self.car.kind, "auto"))
        self.approach = Approach(
            settings.vehicle, settings.driver, self.surroundings, self._ask, self._tell
        )
        self.plan(path, "map")

    @property
    def command(self):
        return self.approach.speed

    def plan(self, points, frame):
        fields = merged(self.car.path(points), {"header": {"frame_id": frame}})
        self.surroundings.add_path("nav_msgs/msg/Path", message("nav_msgs/msg/Path", fields))

    def drive(self, seconds, odometry=True, objects=True, changes=None):
        """Return the commands of that time. `changes` are to the odometry's fields."""
        car, first = self.car, len(self.commands)
        for _ in range(round(seconds / STEP)):
            car.step(self.command)
            read = read_odometry(message(ODOMETRY, merged(car.odometry(), changes or {})))
            if odometry and (checked := self._odometer.add(read)):
                self.approach.follow(checked, self.requested)
            if odometry and objects and car.objects_due:
                self.approach.see(read_objects(car.kind, message(car.kind, car.objects())))
            while self._unanswered and self.answers:
                question = self._unanswered.popleft()
                action = self._agent.decide(question.scene).action
                self.approach.answer(question.id, action, action != GO)
            self.waits += [moments for _, moments in self.approach.finished()]
            self.commands.append(self.command)
        return set(self.commands[first:])

    def until(self, condition, seconds=30):
        deadline = self.car.time + seconds
        while not condition():
            assert self.car.time < deadline
            self.drive(STEP)

    def answer(self, action, shielded=False):
        self.approach.answer(self.questions[-1].id, action, shielded)

    def _ask(self, question):
        self.questions.append(question)
        self._unanswered.append(question)

    def _tell(self, report, chooser, recorded):
        self.told.append((report.outcome.action, report.outcome.result, chooser))
