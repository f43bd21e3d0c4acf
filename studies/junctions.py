"""Turn every priority junction of a network into a task, and see how hard and fair each is.

python -m studies.junctions NET FOLDER [EPISODES]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from selective_replay.errors import InputError
from selective_replay.evaluation.evaluate import baseline_success, load_policy, run_tests
from selective_replay.run.scores import score
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.from_net import write_task
from selective_replay.worlds.sumo.junctions import CARS, read_network, routes_at
from selective_replay.worlds.tasks import load_tasks

from studies.rigs.tables import print_table


def arms(node: object) -> int:
    return sum(edge.allows(CARS) for edge in node.getIncoming() if not edge.getFunction())


def rows(source: Path, folder: Path, episodes: str = "200") -> Iterator[list[object]]:
    network, settings = (
        read_network(source),
        load_settings(None, [f"evaluation.episodes={episodes}"]),
    )
    names = [n.getID() for n in network.getNodes() if n.getType() == "priority" and arms(n) > 2]
    for name in sorted(names):
        try:
            file = folder / f"{name}.yaml"
            route, _ = write_task(source, routes_at(network, name), file, baseline_success)
        except InputError as error:
            yield [
                name,
                re.sub(r"^junction \S+ | \(with.*|: the nearest.*", "", str(error)),
                "",
                "",
                "",
            ]
            continue
        tasks = load_tasks([str(file)])
        tests = (run_tests(load_policy(each, settings), tasks, settings) for each in ("go", "ttc"))
        rates = (score([test.verdict for test in each])["success"] for each in tests)
        yield [name, route.manoeuvre, route.lanes, *rates]


if __name__ == "__main__":
    table = rows(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
    print_table(["Junction", "Manoeuvre", "Lanes", "`go`", "`ttc`"], table)
