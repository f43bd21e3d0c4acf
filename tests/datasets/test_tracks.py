import numpy as np
import pandas as pd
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
    "a title": lambda text: "Junction 3, Monday\n\n" + text,
    "Excel's first line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "words in the header": lambda text: text.replace("_", " ").title(),
    "minus signs": lambda text: text.replace(",-", ",\N{MINUS SIGN}"),
    "some ids as floats": lambda text: text.replace("\n7,", "\n7.0,", 13),
    "ids with exponents": lambda text: text.replace("\n12,", "\n1.200000e+01,"),
    "ids with decimal commas": lambda text: text.replace(",", ";").replace("\n7;", "\n7,00;"),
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
        ("", "first lines should name"),
        ("Tracks\n\n" + HEAD + ROW.replace("4", "long"), "line 4: length should be a number"),
        ('"Two\nlines"\n' + HEAD + ROW * 2, "remove the lines above its header"),
        (HEAD[:-22] + "\n1,100,skater,0,0,0,0", "line 2: agent_type should be a known class"),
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
        (
            HEAD + "".join(f"1,{t},car,{x},0,0,0,0,4,2\n" for x in (0, 50) for t in range(101)),
            "different road users share an id in 101 rows",
        ),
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


def rewritten(file, change):
    change(pd.read_csv(file)).to_csv(other := file.with_name("changed.csv"), index=False)
    return other


@pytest.mark.parametrize(("write", "x"), [(interaction_file, "x"), (dlr_file, "center_easting")])
@pytest.mark.parametrize("order", [1, -1], ids=["stray last", "stray first"])
def test_of_rows_for_one_track_and_time_the_one_that_fits_is_kept(
    tmp_path, capsys, write, x, order
):
    def with_strays(rows):
        strays = rows.iloc[[12, 13, 40]]
        return pd.concat([rows, strays.assign(**{x: strays[x] - 0.7})][::order])

    clean = write(tmp_path / "tracks.csv", USERS)
    file = rewritten(clean, with_strays)
    for time in (1.25, 1.4):
        for name, row in boxes(clean, time).items():
            np.testing.assert_allclose(boxes(file, time)[name], row, rtol=0, atol=1e-6)
    (said,) = capsys.readouterr().err.splitlines()
    assert "changed.csv: left out 3 rows" in said
    assert said.endswith("track 12 at 1.4 s; track 7 at 1.2 s and 1 more of its rows")


def test_files_that_each_count_from_one_lose_no_road_user(tmp_path, capsys):
    cars = interaction_file(tmp_path / "cars.csv", USERS)
    people = interaction_file(tmp_path / "people.csv", [straight("7", 0, 30j, 1, 3, "pedestrian")])
    assert read_recording([cars, people]).names == ["12", "7", "7 (people.csv)"]
    later = interaction_file(tmp_path / "later.csv", [USERS[0]._replace(begin=2, end=5)])
    assert read_recording([cars, later]).names == ["12", "7"]
    assert not capsys.readouterr().err


NEARLY_EAST = [straight(str(n), 0, 4j * n, 20 * np.exp(0.01j * n), 2) for n in range(-3, 4)]
PARKED = [straight("1", 0, 0, 0, 2)]
CIRCLING = [User("1", 0, 30, lambda t: 15 * np.exp(0.5j * t))]
REVERSING = [*NEARLY_EAST, straight("back", 0, 50j, -2, 1)]


@pytest.mark.parametrize(
    ("users", "change"),
    [
        (USERS, np.degrees),
        (NEARLY_EAST, np.degrees),
        (PARKED, np.degrees),
        (CIRCLING, lambda yaw: (90 - np.degrees(yaw)) % 360),
    ],
    ids=["a junction", "all within 2 degrees", "nothing moves", "from a compass"],
)
def test_degrees_in_psi_rad_are_refused(tmp_path, users, change):
    clean = interaction_file(tmp_path / "tracks.csv", users)
    with pytest.raises(InputError, match="psi_rad seems to hold degrees"):
        read_recording([rewritten(clean, lambda rows: rows.assign(psi_rad=change(rows.psi_rad)))])


def test_people_with_no_heading_do_not_hide_the_degrees_of_vehicles(tmp_path):
    def change(rows):
        return rows.assign(psi_rad=np.degrees(rows.psi_rad).where(rows.agent_type != "person"))

    users = [*USERS, straight("P1", 0, 0, 1.5j, 60, "person")]
    with pytest.raises(InputError, match="psi_rad seems to hold degrees"):
        read_recording([rewritten(interaction_file(tmp_path / "tracks.csv", users), change)])


def test_radians_in_a_column_of_degrees_are_refused(tmp_path):
    clean = dlr_file(tmp_path / "tracks.csv", USERS)
    with pytest.raises(InputError, match="yaw seems to hold radians"):
        read_recording([rewritten(clean, lambda rows: rows.assign(yaw=np.radians(rows.yaw)))])


@pytest.mark.parametrize(
    ("users", "change"),
    [
        (CIRCLING, np.unwrap),
        (CIRCLING, lambda yaw: yaw % (2 * np.pi)),
        (REVERSING, lambda yaw: np.where(abs(yaw) > 3, 0, yaw)),
    ],
    ids=["unwrapped", "from 0 to 2 pi", "one reverses"],
)
def test_unusual_radians_are_read(tmp_path, users, change):
    clean = interaction_file(tmp_path / "tracks.csv", users)
    file = rewritten(clean, lambda rows: rows.assign(psi_rad=change(rows.psi_rad)))
    assert read_recording([file]).samples.yaw.max() == pytest.approx(
        pd.read_csv(file).psi_rad.max()
    )


def test_classes_are_recognised_however_they_are_spelled_and_others_are_named(tmp_path, capsys):
    spellings = {
        Label.BICYCLE: ["Bike", "CYCLIST", "e-bike", "TYPE_CYCLIST", "Pedestrian / Bike"],
        Label.MOTORCYCLE: ["Motor bike", "moped"],
        Label.PEDESTRIAN: ["Person", "pedestrians", "human.pedestrian.adult"],
        Label.CAR: ["Car.", "Vehicle", "passenger_car", "Van"],
        Label.TRUCK: ["Lorry", "truck_bus"],
        Label.BUS: ["bus", "vehicle.bus.rigid"],
        Label.UNKNOWN: ["unknown", "hovercraft", "cart"],
    }
    expected = {kind: label for label, kinds in spellings.items() for kind in kinds}
    users = [straight(kind, 0, 0, 5, 1, kind) for kind in expected]
    found = boxes(interaction_file(tmp_path / "tracks.csv", users), 0.5)
    assert {name: row[0] for name, row in found.items()} == expected
    assert capsys.readouterr().err.endswith("unknown objects: 'cart'; 'hovercraft'\n")


@pytest.mark.parametrize("ids", [["007", "1e5", "7", "car.0"], ["1.0", "1.1", "1.10"]])
def test_ids_that_are_names_keep_their_spelling(tmp_path, ids):
    file = interaction_file(tmp_path / "tracks.csv", [straight(n, 0, 0, 5, 1) for n in ids])
    assert read_recording([file]).names == ids
