"""Coils files as they are found, and wires and segments as tables."""

import numpy as np
import pytest
from launching import assert_refused, run
from wires import MU0, field_of, save

HEAD = "periods 1\nbegin filament\nmirror NIL\n"
SIDES = "1 1 0 1000\n-1 1 0 1000\n-1 -1 0 1000\n1 -1 0 1000\n"
WIRE = SIDES + "1 1 0 0\n"
CORNERS = [(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)]
ORIGIN = ["--grid", "0:0:1,0:0:1,0:0:1"]
# At the centre of the square.
SIDE_FIELD = 1e-7 * 1000 * np.sqrt(2)


def segments(pattern):
    return "".join(pattern.format(*a, *b) + "\n" for a, b in zip(CORNERS, CORNERS[1:]))


def centre_field(folder, text, *options):
    field, report = field_of(folder, save(folder, text), "--magnetic", *ORIGIN, *options)
    assert field[0, :2].tolist() == [0, 0]
    return field[0, 2], report


SQUARES = {
    "name first": HEAD + SIDES + "1 1 0 0 square 1\nend\n",
    "name alone": HEAD + SIDES + "1 1 0 0 square\nend\n",
    "no group": HEAD + WIRE + "end\n",
    "no group, current to the last": HEAD + SIDES + "1 1 0 1000\nend\n",
    "no end": HEAD + SIDES + "1 1 0 0 1 square\n",
    "commas": HEAD + (SIDES + "1 1 0 0 1 square\n").replace(" ", ", ") + "end\n",
    "last row twice": HEAD + SIDES + "1 1 0 1000\n1 1 0 0 1 square\nend\n",
    "wire": WIRE.replace(" ", ","),
    "wire with a header": "x y z current\n" + SIDES + "1 1 0 1000\n",
    "wire in other units": "x [cm] y [cm] z [cm] i [ka]\n"
    + "".join(f"{100 * x} {100 * y} 0 1\n" for x, y, _ in CORNERS),
    "wire in cylindrical coordinates": "R,phi [deg],Z,I\n"
    + "".join(f"{2**0.5},{45 + 90 * i},0,1000\n" for i in range(5)),
    "segments": "x1,y1,z1,x2,y2,z2,I\n" + segments("{},{},{},{},{},{},1000"),
    "segments from 0": "# x0 y0 z0 x1 y1 z1 I\n" + segments("{} {} {} {} {} {} 1000"),
    "segments in words": "I_A,x_end,y_end,z_end,start_x,start_y,start_z\n"
    + segments("-1000,{},{},{},{},{},{}"),
    "segments that join": segments("{} {} {} {} {} {} 1000"),
}


@pytest.mark.parametrize("form", SQUARES)
def test_a_square(tmp_path, form):
    assert centre_field(tmp_path, SQUARES[form])[0] == pytest.approx(4 * SIDE_FIELD, rel=1e-13)


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        (segments("7 {} {} {} {} {} {} 1000"), "start=2,3,4 end=5,6,7 current=8"),
        ("a b c amps\n" + WIRE, "position=a,b,c current=amps"),
    ],
)
def test_chosen_columns(tmp_path, text, choice):
    options = [f"--dataset={role}" for role in choice.split()]
    assert centre_field(tmp_path, text, *options)[0] == pytest.approx(4 * SIDE_FIELD, rel=1e-13)


def square(size, last, label=""):
    currents = [1000] * 4 + [last]
    return "".join(
        f"{size * x} {size * y} 0 {i}{label}\n" for (x, y, _), i in zip(CORNERS, currents)
    )


@pytest.mark.parametrize(
    "text",
    [
        HEAD + square(1, 0) + square(2, 0) + "end\n",
        square(1, 0) + square(2, 0),
        square(1, 1000) + "\n" + square(2, 1000),
        "x y z I coil\n" + square(1, 1000, " a") + square(2, 1000, " b"),
    ],
    ids=["coils", "current 0", "empty line", "labels"],
)
def test_nothing_flows_between_two_wires(tmp_path, text):
    field, report = centre_field(tmp_path, text)
    assert field == pytest.approx(6 * SIDE_FIELD, rel=1e-13) and report["segments"] == 8


@pytest.mark.parametrize(
    "text", [HEAD + "0 0 -100 1000\n0 0 100 0 1 axis\nend\n", "0 0 -100 1000\n0 0 100 1000\n"]
)
def test_two_rows_are_one_open_segment(tmp_path, text):
    field, _ = field_of(tmp_path, save(tmp_path, text), "--magnetic", "--grid", "1:1:1,0:0:1,0:0:1")
    assert field[0] == pytest.approx([0, 2e-4 * 100 / np.hypot(100, 1), 0], rel=1e-13)


def test_a_table_gives_wire_radii(tmp_path):
    path = save(tmp_path, "x,y,z,I,core_size [mm]\n0,0,-1e6,1000,500\n0,0,1e6,0,500\n")
    field, _ = field_of(tmp_path, path, "--magnetic", "--grid", "0.25:1:2,0:0:1,0:0:1")
    assert field[:, 1] == pytest.approx([2e-4, 2e-4], rel=1e-9)


def test_the_first_row_takes_the_place_of_an_unclosed_coils_last(tmp_path):
    step = 2 * np.pi / 200
    rows = "\n".join(f"{np.cos(i * step)} {np.sin(i * step)} 0 1000" for i in range(200))
    field, report = centre_field(tmp_path, f"{HEAD}{rows} 1 ring\nend\n")
    # A chord of the unit circle that spans the angle a adds 2 tan(a/2).
    chords = 198 * 2 * np.tan(step / 2) + 2 * np.tan(step)
    assert field == pytest.approx(MU0 * 1000 / (4 * np.pi) * chords, rel=1e-12)
    assert "not closed" in report["warnings"][0] and "line 203" in report["warnings"][0]


@pytest.mark.parametrize("form", [HEAD + "{}1 1 0 0 1 square\nend\n", "{}1 1 0 0\n"])
@pytest.mark.parametrize(("first", "by_first", "by_rows"), [(0, 0, 3), (2000, 8, 5)])
def test_rows_that_differ_in_current(tmp_path, form, first, by_first, by_rows):
    text = form.format(SIDES.replace("1000", str(first), 1))
    assert_refused(run(save(tmp_path, text), "--magnetic", *ORIGIN), 2, "--coil-current rows")
    for rule, sides in (("first", by_first), ("rows", by_rows)):
        field, _ = centre_field(tmp_path, text, "--coil-current", rule)
        assert field == pytest.approx(sides * SIDE_FIELD, rel=1e-13)


DOUBTS = {
    "cut inside a coil": (HEAD + SIDES, "line 7", "cut short"),
    "cut inside the last row": (HEAD + "2 0 0 5 1 a\n" + WIRE, "line 9", "has none"),
    "no coil": (HEAD + "end\n", "no coil"),
    "a stray word": (HEAD + "1 1 0 1000 A\n" + WIRE, "line 4", "'A'"),
    "a straight coil": (HEAD + "0 0 1 5\n0 0 2 5\n0 0 3 5\n0 0 4 0 1 a\nend\n", "two rows"),
    "open or closed": (SIDES, "line 4", "repeat the first point"),
    "two loops": (square(1, 1000) + square(2, 1000), "line 5", "current 0"),
    "two lines": ("1 0 0 5\n1 0 1 5\n\n2 0 0 5\n2 0 1 5\n", "line 2", "gap"),
    "one point": ("x y z I\n1 0 0 5\n", "second point"),
    "elements": ("x y z dx dy dz I\n1 0 0 0 0 1 5\n2 0 0 0 0 1 5\n", "column dx"),
    "a radius": ("x y z I radius\n1 0 0 5 1\n2 0 0 5 1\n", "wire radii", "core_size"),
    "an index": ("".join(f"{i} 0.5 0.5 2\n" for i in range(10)), "counts the rows", "current=4"),
    "no currents": ("# x1 y1 z1 x2 y2 z2\n0 0 0 0 0 1\n", "no column I"),
    "no currents, no header": (segments("{} {} {} {} {} {}"), "no currents"),
    "segments or particles": ("0 0 0 0 0 1 5\n", "x1,y1,z1,x2,y2,z2,I", "--kernel"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_doubtful_wires(tmp_path, doubt):
    text, *phrases = DOUBTS[doubt]
    assert_refused(run(save(tmp_path, text), "--magnetic", *ORIGIN), 2, *phrases)


def test_a_core_size_is_no_wire_radius(tmp_path):
    done = run(save(tmp_path, SQUARES["no group"]), *ORIGIN, "--core-size", 0.1)
    assert_refused(done, 2, "only filaments", "/segments/core_size")
