"""Field points as other programs export them, with their units: read as meant, or refused."""

import h5py
import numpy as np
import pytest
from launching import assert_refused, read, run, solve, write
from wires import MU0, field_of, save

LOOP = "periods 1\nbegin filament\nmirror NIL\n1 0 0 1000 1 loop\nend\n"
OPERA = " 1 1 1 2\n 1 X [{0}]\n 2 Y [{0}]\n 3 Z [{0}]\n 4 BZ [TESLA]\n 0\n0 0 {1} 1\n"
TECPLOT = 'TITLE = "line"\nVARIABLES = "X", "Y", "Z", "P"\nZONE I=1, F=POINT\n0 0 0.5 1\n'


def at_points(folder, text, *options):
    return [save(folder, LOOP, "coils"), "--field", save(folder, text, "points"), *options]


# Each holds the one point (0, 0, 0.5 m).
EXPORTS = {
    "brackets": "x [mm],y [mm],z [mm]\n0,0,500\n",
    "parentheses": "X (cm)  Y (cm)  Z (cm)\n0 0 50\n",
    "mixed": "x [m],y [m],z [mm]\n0,0,500\n",
    "one for all": "# x y z [mm]\n0 0 500\n",
    "in words": "# x y z in mm\n0 0 500\n",
    "suffix": "x_m,y_m,z_m\n0,0,0.5\n",
    "micrometres": "x_µm,y_µm,z_µm\n0,0,5e5\n",
    "slash": "x/mm\ty/mm\tz/mm\n0\t0\t500\n",
    "inches": f"x (in),y (in),z (in)\n0,0,{0.5 / 0.0254}\n",
    "row of units": "n,x,y,z\n,mm,mm,cm\n1,0,0,50\n",
    "row of units, as a comment": "# x y z\n# [mm] [mm] [mm]\n0 0 500\n",
    "row of units alone": "mm;mm;mm\n0;0;500\n",
    "column of units": "x,y,z,unit\n0,0,500,mm\n",
    "line of units": "Unit=mm\n0 0 500\n",
    "sentence": "# All coordinates are in cm.\n0 0 50\n",
    "comsol": "% Nodes:  1\n% Length unit:   mm\n% x   y   z   mf.normB (T)\n0   0   500   0\n",
    "comsol, in time": "% Length unit: mm\n% x y z mf.Bz (T) @ t=0\n0 0 500 0\n",
    "ansys": "Grid Output Min: [0mm 0mm 500mm] Max: [0mm 0mm 500mm] Grid Size: [1mm 1mm 1mm]\n"
    'X, Y, Z, Complex Vector data "<Hx,Hy,Hz>"\n0 0 0.5 1 2 3 4 5 6\n',
    "unit in a title": "Probes 5 mm above the bore\n0 0 0.5\n",
    "a heading": "Position (mm)\nx,y,z\n0,0,500\n",
    "values in a comment": "# x=0 y=0 z=0.5\n0 0 0.5\n",
    "three words": "# points along z\n0 0 0.5\n",
    "rule": "   x [m]    y [m]    z [m]    Bz [T]\n----------------------\n   0    0    0.5    1\n",
    "markdown": "| x | y | z |\n|---|---|---|\n| 0 | 0 | 0.5 |\n",
    "paraview": '"p","Points:0","Points:1","Points:2"\n7,0,0,0.5\n',
    "fluent": "nodenumber, x-coordinate, y-coordinate, z-coordinate\n1, 0, 0, 0.5\n",
    "tecplot": TECPLOT,
    "tecplot, a name a line": 'VARIABLES="P"\n"X [mm]"\n"Y [mm]"\n"Z [mm]"\nZONE T="a"\n'
    " I=1, J=1, K=1\n DT=(SINGLE SINGLE SINGLE SINGLE )\n1 0 0 500\n",
    "opera": OPERA.format("MM", 500),
    "numbered names": "# Column 1: z (cm)\n# Column 2: x (cm)\n# Column 3: y (cm)\n50 0 0\n",
    "thousands": "x [um];y [um];z [um]\n0;0;500\u00a0000,0\n",
    "fenced": "```\nx,y,z\n0,0,0.5\n```\n",
    "the closer name": "x_mm,y_mm,z_mm,x,y,z\n0,0,500,0,0,0.5\n",
}
NUMBERED = {
    "opera": OPERA.format("METRE", 0.5),
    "opera in mm": OPERA.format("MM", 500),
    "opera with scales": "1 1 1 2\n1 X 1.0\n2 Y 1.0\n3 Z 1.0\n0\n0 0 0.5\n",
    "counts": "1 1 1\n0 0 0.5 7\n",
    "numbers, then text": "1 1 1 2\n0.1 0.1 0.1\nthe data follow here now\n0 0 0.5 7\n",
    "numbers in a title": "Grid 1 1\n0 0 0.5 7\n",
    "a header of another length": "x y z\n0 0 0.5 7 8\n",
    "other names between blanks": "a [mm] b [mm] c [cm]\n0 0 50\n",
    "other names": "a [mm],b [mm],c [mm]\n0,0,500\n",
}


@pytest.mark.parametrize(
    ("text", "options"),
    [pytest.param(text, [], id=name) for name, text in EXPORTS.items()]
    + [
        pytest.param(text, ["--dataset", "field=1,2,3"], id=name) for name, text in NUMBERED.items()
    ],
)
def test_a_point_on_the_axis_of_a_loop(tmp_path, text, options):
    field, _ = field_of(tmp_path, *at_points(tmp_path, text, *options))
    assert field == pytest.approx(np.array([[0, 0, MU0 * 500 / 1.25**1.5]]), rel=1e-13)


@pytest.mark.parametrize(
    "text",
    [
        "# R phi Z\n0.5 1.5707963267948966 0.25\n",
        "Z [cm],rho [mm],theta [deg]\n25,500,90\n",
        "# cylindrical: R, phi, Z of the probes\n# units: mm, deg\n500 90 250\n",
    ],
)
def test_cylindrical_coordinates(tmp_path, text):
    field_of(tmp_path, *at_points(tmp_path, text))
    points = read(tmp_path / "out.h5")["field/position"]
    assert points == pytest.approx(np.array([[0, 0.5, 0.25]]), abs=1e-15)


def test_every_zone_is_read(tmp_path):
    text = TECPLOT + 'ZONE T="two", I= 2\n0 0 1 1\n0 0 2 1\n'
    field_of(tmp_path, *at_points(tmp_path, text))
    assert read(tmp_path / "out.h5")["field/position"][:, 2].tolist() == [0.5, 1, 2]


DOUBTS = {
    "a plane": ("% Dimension: 2\n% x   y   mf.normB (T)\n0.5 0 0.75\n", "line 2", "no column z"),
    "tecplot's plane": ('VARIABLES = "X", "Y", "P"\nZONE I=1\n0.5 0 0.75\n', "no column z"),
    "a poloidal plane": ("# R Z psi\n# of run 12\n1 0 0.3\n", "line 1", "--dataset field"),
    "a plane in time": ("% x y mf.Bz (T) @ t=0\n0.5 0 0.75\n", "no column z"),
    "a row like a setting": ("id,x,y,z\na,0,0,1\nn=1,NA,NA,NA\n", "line 3", "'NA'"),
    "spherical": ("# r theta phi\n1 2 3\n", "no column x"),
    "blocks": (TECPLOT.replace("POINT", "BLOCK"), "line 3", "DATAPACKING=POINT"),
    "elements": (TECPLOT.replace("POINT", "FEPOINT"), "line 3", "FEPOINT"),
    "degrees": ("R,phi,Z\n1,90,0\n", "line 2", "phi [deg]"),
    "turns": ("R,phi [turn],Z\n1,0.5,0\n", "'turn'"),
    "unknown unit": ("x [px],y [px],z [px]\n0,0,1\n", "'px'"),
    "unknown unit of the file": ("% Length unit: furlong\n0 0 1\n", "'furlong'"),
    "two units of the file": ("# unit: mm\n0 0 1\n# unit: cm\n0 0 2\n", "mm and cm"),
    "converted already": ("# units: mm, converted to m\n0 0 1\n", "mm and m"),
    "two points in a row": ("x_A,y_A,z_A,x_B,y_B,z_B\n0,0,1,0,0,2\n", "no column x"),
    "a total": ("name,x,y,z\na,0,0,1\nb,0,0,2\nTotal,0,0,3\n", "line 4", "'Total'"),
    "a gap among units": ("x [m],y,z [mm]\n0,1,1\n", "without a unit"),
    "an index in front": ("x y z B\n0 0 0 0.5 1\n", "5 values"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_doubtful_points(tmp_path, doubt):
    text, *phrases = DOUBTS[doubt]
    assert_refused(run(*at_points(tmp_path, text)), 2, "points", *phrases)


@pytest.mark.parametrize(
    "slip", ["0.1 0.2\n", "0.1 0.2 x\n", "1 2 3\nNA NA NA\n", "0.5 1 2\nset 2\n"]
)
def test_columns_by_number_drop_no_flawed_row(tmp_path, slip):
    text = "0.5 0 0\n" * slip.startswith("0.1 0.2\n") + slip + "0 0 0.5\n" * 3
    assert_refused(run(*at_points(tmp_path, text, "--dataset", "field=1,2,3")), 2, "line")


def element(length, strength, value=1):
    names = [f"{a} [{length}]" for a in "xyz"] + [f"w{a} [{strength}]" for a in "xyz"]
    return ",".join(names) + f"\n0,0,0,0,0,{value}\n"


@pytest.mark.parametrize(("unit", "value"), [("A m", 2), ("A*mm", 2000), ("kA·cm", 0.2), ("Am", 2)])
def test_current_elements_are_converted(tmp_path, unit, value):
    sources = save(tmp_path, element("mm", unit, value))
    points = save(tmp_path, "x [cm],y [cm],z [cm]\n50,0,0\n", "points")
    field, report = field_of(tmp_path, sources, "--magnetic", "--field", points)
    assert field[0] == pytest.approx([0, 1e-7 * 2 / 0.5**2, 0], rel=1e-13)
    assert all("converted to metres" in warning for warning in report["warnings"])
    assert len(report["warnings"]) == 2


def test_a_flow_keeps_its_own_unit(tmp_path):
    sources = save(tmp_path, element("mm", "mm^3/s"))
    points = save(tmp_path, "x_mm,y_mm,z_mm\n2,0,0\n", "points")
    field, report = field_of(tmp_path, sources, "--field", points)
    assert field[0] == pytest.approx([0, 1 / (16 * np.pi), 0]) and report["warnings"] == []


@pytest.mark.parametrize(
    ("sources", "points", "options", "phrase"),
    [
        (element("m", "-"), "x [m],y [m],z [mm]\n1,0,0\n", "", "m and mm"),
        (element("m", "-"), "Unit=mm\n1 0 0\n", "", "is in mm, but"),
        (element("mm", "m^3/s"), "1 0 0\n", "", "mm and m^3/s"),
        (element("mm", "-"), "Unit=mm\n1 0 0\n", "--magnetic", "A m or in A mm"),
        (element("m", "m^3/s"), "1 0 0\n", "--magnetic", "cannot be converted"),
        (element("mm", "A mm"), "1 0 0\n", "--magnetic", "states no unit"),
    ],
)
def test_units_that_disagree(tmp_path, sources, points, options, phrase):
    files = [save(tmp_path, sources), "--field", save(tmp_path, points, "points")]
    assert_refused(run(*files, *options.split()), 2, phrase)


def test_units_in_hdf5(tmp_path):
    data = {"sources/position": [[0.0, 0, 100]], "sources/strength": [[0.0, 0, 2]]}
    path = write(tmp_path / "in.h5", {**data, "field/position": [[30.0, 0, 10]]}, core_size=400)
    with h5py.File(path, "a") as file:
        for name, unit in zip([*data, "field/position"], ["mm", "A m", "cm"]):
            file[name].attrs["units"] = unit
    assert_refused(run(path, "--kernel", "rosenhead"), 2, "mm and A m")
    field, _ = field_of(tmp_path, path, "--kernel", "rosenhead", "--magnetic")
    assert field[0] == pytest.approx([0, 1e-7 * 2 * 0.3 / 0.5**3, 0], rel=1e-13)
    points = write(tmp_path / "points.h5", {"field/position": [[0.0, 0, 500]]}, units="mm")
    solve(save(tmp_path, LOOP), "--field", points, "-o", tmp_path / "out.h5")
    assert read(tmp_path / "out.h5")["field/position"].tolist() == [[0, 0, 0.5]]
