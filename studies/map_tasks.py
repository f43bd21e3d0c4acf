"""Turn every place of some Lanelet2 maps into a task, and see how hard and fair each is.

python -m studies.map_tasks FOLDER MAP... [KEY=VALUE...]
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from selective_replay.errors import InputError
from selective_replay.evaluation.evaluate import baseline_success
from selective_replay.maps.road_map import read_map
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.from_map import write_task

from studies.rigs.tables import print_table


def rows(folder: Path, maps: list[Path], assignments: list[str]) -> Iterator[list[object]]:
    success = partial(baseline_success, given=load_settings(None, assignments))
    verdicts = []
    for path in maps:
        road_map = read_map(path)
        for place in road_map.survey.places:
            name = f"{path.stem.split('_')[0]}_{place.lanelet}_{place.turn}"
            try:
                draft = write_task(road_map, place, folder / f"{name}.yaml", success)
            except InputError as error:
                verdicts.append("refused")
                yield [name, "", "", "", str(error)]
                continue
            verdicts.append("fair" if draft.fair else "easy")
            yield [name, str(draft.task.traffic.rate), draft.go, draft.foresight, verdicts[-1]]
    counts = (f"{verdicts.count(each)} {each}" for each in ("fair", "easy", "refused"))
    yield [f"All {len(verdicts)}", "", "", "", ", ".join(counts)]


if __name__ == "__main__":
    folder, *words = sys.argv[1:]
    maps, given = [Path(e) for e in words if "=" not in e], [e for e in words if "=" in e]
    print_table(["Place", "Rate", "`go`", "Foresight", "Task"], rows(Path(folder), maps, given))
