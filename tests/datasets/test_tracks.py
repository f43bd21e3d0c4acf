import numpy as np
import pytest

from selective_replay.datasets.tracks import files
from selective_replay.datasets.tracks.files import read_recording
from selective_replay.errors import InputError
from selective_replay.scene.objects import BOX_FIELDS, Label

from tests.support.tracks import UTM, User, dlr_file, interaction_file, straight

USERS = [
    straight("7", 0.0, -20, 10, 3),
    User("12", 0.5, 3.0, lambda t: 20 * np.exp(1j * (1 + t / 2)), "truck", (9.0, 2.5)),
]


def boxes(file, time):
    recording = read_recording([file])
    _, objects = recording.at(np.array([time]), np.ones(len(recording.names), bool))
    table = np.column_stack([objects.label, *(getattr(objects, name) for name in BOX_FIELDS)])
    return {recording.names[each]: row for each, row in zip(objects.id, table, strict=True)}


@pytest.mark.parametrize(("write", "origin"), [(interaction_file, 0j), (dlr_file, UTM)])
def test_each_layout_gives_the_true_motion_between_its_samples(tmp_path, write, origin):
    file = write(tmp_path / "tracks.csv", USERS)
    for time in (0.53, 1.15, 2.97):  # The truck's yaw wraps round at 1.14 s.
        found = boxes(file, time)
        for user, label in zip(USERS, (Label.CAR, Label.TRUCK), strict=True):
            (at, velocity, yaw), row = user.state(time), found[user.name]
            assert (row[0], *row[6:]) == (label, *user.size)
            assert abs(complex(*row[1:3]) - origin - at) < 0.01
            assert abs(np.exp(1j * row[3]) - np.exp(1j * yaw)) < 0.01
            assert abs(complex(*row[4:6]) - velocity) < 0.01
    assert list(boxes(file, 0.2)) == ["7"]
    assert not boxes(file, 3.1)


def test_a_track_is_gone_during_a_long_gap(tmp_path):
    parts = [straight("1", 0, 0, 1, 1), straight("1", 9, 50, 1, 1)]
    file = interaction_file(tmp_path / "tracks.csv", parts)
    assert [len(boxes(file, time)) for time in (1, 5, 9)] == [1, 0, 1]


def test_a_file_of_pedestrians_needs_no_sizes_and_joins_that_of_vehicles(tmp_path):
    people = [straight(f"P{v}", 0, 0, v * 1j, 2, "pedestrian/bicycle") for v in (1, 5)]
    walkers = interaction_file(tmp_path / "people.csv", people, boxes=False)
    found = boxes(walkers, 1)
    assert [found[name][0] for name in ("P1", "P5")] == [Label.PEDESTRIAN, Label.BICYCLE]
    assert found["P5"][[3, 6]] == pytest.approx([np.pi / 2, 1.8])
    cars = interaction_file(tmp_path / "cars.csv", USERS)
    assert read_recording([cars, walkers]).names == ["12", "7", "P1", "P5"]
    with pytest.raises(InputError, match="differ in layout"):
        read_recording([walkers, dlr_file(tmp_path / "dlr.csv", USERS)])


def each_line(change):
    return lambda text: "\n".join(map(change, text.splitlines()))


AS_SAVED = {
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": str.upper,
    "quotes": each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces": lambda text: text.replace(",", ", "),
    "other order": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "empty columns": each_line(lambda line: line + ",,"),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n  \n"),
    "rows twice": lambda text: text + text.split("\n", 1)[1],
}


@pytest.mark.parametrize("change", AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, monkeypatch, change):
    clean = interaction_file(tmp_path / "clean.csv", USERS)
    expected = boxes(clean, 1.25)
    (file := tmp_path / "saved.csv").write_bytes(AS_SAVED[change](clean.read_text()).encode())
    monkeypatch.setattr(files, "LINES_AT_ONCE", 7)
    np.testing.assert_equal(boxes(file, 1.25), expected)


HEAD = "track_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad,length,width\n"
ROW = "1,100,car,0,0,0,0,0,4,2\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "first line should name"),
        ("Tracks\n" + HEAD + ROW, "first line should name"),
        (HEAD.replace(",", ";") + "1;1.000;car;0,5;0;0;0;0;4;2", "timestamp_ms.*no point"),
        ((HEAD + ROW * 9 + "1,2,3,4,5,6,7,8,9,10,11\n"), "line 11"),
        (HEAD, "holds no tracks"),
        ("a,b\n1,2\n", "columns of INTERACTION or DLR-UT"),
        (HEAD.replace("vx,vy", "u,v") + ROW, "INTERACTION's columns, it lacks vx, vy"),
        ("timestamp,id,yaw\n", "DLR-UT's columns, it lacks center_easting"),
        (HEAD.replace("length", "size") + ROW, "column length is missing"),
        (HEAD.replace("length", "X") + ROW, "column x is given twice"),
        (HEAD + ROW + "\n1,200,car,east,0,0,0,0,4,2\n", "line 4: x should be a number.*'east'"),
        (HEAD + "1,200,car,inf,0,0,0,0,4,2\n", "line 2: x should be a number"),
        (HEAD + "1,200,car,0,0,0,0,0,-4,2\n", "line 2: length should be a size"),
        (HEAD + ROW + "1,200,car,0,0,0,0", "line 3: psi_rad should be a number"),
        (HEAD + "1,200,car,0,5,0,0,0,0,4,2\n", "line 2"),
        (HEAD + ROW + "1,100,car,9,0,0,0,0,4,2\n", "track 1 has two different rows for 0.1 s"),
        (HEAD + "".join(f"{n}{ROW}" for n in range(2001)), "at most 2000 tracks at once"),
        (HEAD + "\udcff", "no CSV in UTF-8"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (file := tmp_path / "tracks.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=cause):
        read_recording([file])


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (file := tmp_path / "tracks.csv").open("wb") as sparse:
        sparse.truncate(files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 512 MiB"):
        read_recording([file])
