"""Text tables as people save them: the same result as a clean one, or a message with the line."""

import io

import numpy as np
import oracle
import pytest
from launching import TINY_PIECES, assert_refused, read, run, solve, succeed, write

ROWS = np.random.default_rng(3).uniform(-2, 2, (5, 6))
NAMES = "x,y,z,wx,wy,wz"


def saved(rows=ROWS, header=NAMES, comments="", delimiter=",", fmt="%.17g", **options):
    text = io.StringIO()
    np.savetxt(text, rows, fmt, delimiter, header=header, comments=comments, **options)
    return text.getvalue()


CLEAN = saved()
BARE = saved(header="")
LINES = BARE.splitlines()


def each_row(pattern):
    return "".join(pattern.format(i=i, row=row) for i, row in enumerate(LINES))


FORMS = {
    "no header": BARE,
    "numpy": saved(header="", delimiter=" ", fmt="%.18e"),
    "numpy's header": saved(ROWS[:, ::-1], "wz wy wx z y x", "# "),
    "prose": saved(header="positions x y z and then strengths", comments="# ", delimiter=" "),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs, decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "excel": ("\ufeffsep=,\n" + CLEAN + ",,,,,\n").replace("\n", "\r\n"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
    "title": "Wake of run 12, step 300\n\n" + CLEAN + "\n# done\n",
    "title, no header": "Wake 12\n" + BARE,
    "pandas": f",{NAMES}\n" + each_row("{i},{row}\n"),
    "pandas, no names": ",0,1,2,3,4,5\n" + each_row("{i},{row}\n"),
    "r": '"x" "y" "z" "wx" "wy" "wz"\n' + each_row('"{i}" {row}\n').replace(",", " "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "notes": f"note,{NAMES},more\n" + each_row('"a, ""b""\nc",{row},\n'),
    "units": "X [m]  Y [m]  Z [m]  W_x  W_y  W_z\n" + BARE.replace(",", "   "),
    "fortran": saved(header="", delimiter="", fmt="%26.17E").replace("E", "D"),
    "comments": each_row("{row}  # row {i}\n% more\n"),
    "joined": saved(ROWS[:2]) + saved(ROWS[2:]),
}


def table(folder, text, name="in.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def assert_solved(folder, *arguments, **physics):
    report = solve(*arguments, "-o", folder / "out.h5")
    result = read(folder / "out.h5")
    assert np.array_equal(result["field/position"], ROWS[:, :3])
    expected = oracle.field(ROWS[:, :3], ROWS[:, 3:], **physics)["curl"]
    assert oracle.error(result["result/curl"], expected) < 1e-13
    return report


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    assert assert_solved(tmp_path, table(tmp_path, FORMS[form]))["warnings"] == []


@pytest.mark.parametrize("header", ["", NAMES + ",Core Size"])
def test_core_sizes(tmp_path, header):
    cores = np.linspace(0.1, 0.5, 5)
    path = table(tmp_path, saved(np.c_[ROWS, cores], header))
    assert_solved(tmp_path, path, "--kernel", "rosenhead", kernel="rosenhead", core_size=cores)


@pytest.mark.parametrize(
    ("header", "position", "strength"), [("a,b,c,p,q,r", "p,q,r", "A,B,C"), ("", "4,5,6", "1,2,3")]
)
def test_chosen_columns(tmp_path, header, position, strength):
    path = table(tmp_path, saved(np.roll(ROWS, 3, axis=1), header))
    choice = ["--dataset", f"position={position}", "--dataset", f"strength={strength}"]
    assert_solved(tmp_path, path, *choice)


@pytest.mark.parametrize("name", ["sigma", "Core Radius [m]", "core_sizes", "eps"])
def test_core_sizes_by_another_name(tmp_path, name):
    path = table(tmp_path, saved(np.c_[ROWS, np.full(5, 0.5), np.ones(5)], f"{NAMES},{name},age"))
    assert_refused(run(path), 2, f"core_size={name}", "--core-size")
    options = ["--dataset", f"core_size={name}", "--kernel", "rosenhead"]
    report = assert_solved(tmp_path, path, *options, kernel="rosenhead", core_size=0.5)
    assert report["warnings"][0].endswith("passed over: age")
    assert assert_solved(tmp_path, path, "--core-size", 0)["warnings"][0].endswith(f"{name}, age")


@pytest.mark.parametrize("start", [0, 1, 500])
def test_a_first_column_that_counts_the_rows(tmp_path, start):
    rows = np.c_[start + np.arange(10), np.random.default_rng(1).random((10, 6))]
    path = table(tmp_path, saved(rows, ""))
    assert_refused(run(path, "--kernel", "rosenhead"), 2, "position=2,3,4")
    choice = ["--dataset", "position=2,3,4", "--dataset", "strength=5,6,7"]
    solve(path, *choice, "-o", tmp_path / "out.h5")
    assert np.array_equal(read(tmp_path / "out.h5")["field/position"], rows[:, 1:4])
    few = table(tmp_path, saved(rows[:5], ""))
    assert "position=2,3,4" in solve(few, "--kernel", "rosenhead")["warnings"][0]


def test_units_and_thousands(tmp_path):
    for text in ('x,y,z\nm,m,m\n"-1,234,567.5",2,3\n', "x;y;z\n[m];-;1/m\n-1.234.567,5;2;3\n"):
        solve("-n", 0, "--field", table(tmp_path, text), "-o", tmp_path / "out.h5")
        assert read(tmp_path / "out.h5")["field/position"].tolist() == [[-1234567.5, 2, 3]]


FLAWS = {
    "no rows": (NAMES + "\n", "no rows"),
    "other names in a comment": ("# x y z u v w\n" + BARE, "line 1", "no column wx"),
    "hexadecimal": (CLEAN + "1,2,0x3,4,5,6\n", "line 7", "'0x3'"),
    "missing row": (f"{NAMES}\nNA,NA,NA,NA,NA,NA\n" + BARE, "line 2", "'NA'"),
    "two points": (CLEAN + "1.234.567,2,3,4,5,6\n", "line 7", "'1.234.567'"),
    "word": (CLEAN + "1,2,three,4,5,6\n", "line 7", "'three'"),
    "slip in the first row": ("1,2,3,4,5,6x\n" + BARE, "line 1", "'6x'"),
    "empty cell": (CLEAN + "1,2,,4,5,6\n", "line 7", "column 3"),
    "spreadsheet's error": (CLEAN + "#N/A,2,3,4,5,6\n", "line 7", "#N/A"),
    "nan": (CLEAN + "1,2,3,NaN,5,6\n", "line 7", "finite"),
    "overflow": (CLEAN + "1,2,3,1e999,5,6\n", "line 7", "finite"),
    "short": (CLEAN + "\n1,2,3,4,5\n", "line 8", "5 values"),
    "decimal commas": (CLEAN + "1,5,2,3,4,5,6\n", "line 7", "semicolons"),
    "negative core": (f"{NAMES},core_size\n1,2,3,4,5,6,-1\n", "line 2", "negative"),
    "other names": ("a,b,c,d,e,f\n" + BARE, "line 1", "--dataset position"),
    "no strengths": ("x,y,z,u,v,w\n" + BARE, "line 1", "--dataset strength"),
    "twice": (f"{NAMES},X\n1,2,3,4,5,6,7\n", "line 1", "two columns"),
    "eight columns": ("1,2,3,4,5,6,7,8\n", "line 1", "add a header"),
    "numbered columns": ("0,1,2,3,4,5\n" + BARE, "line 1", "header"),
    "thousands": ("1,234\t2\t3\t4\t5\t6\n", "line 1", "thousands"),
    "both marks": ("1.234;2;3;4;5;6\n1,5;2;3;4;5;6\n", "line 2", "decimal marks"),
    "open quote": (CLEAN + '"1,2,3,4,5,6\n', "line 7", "quote"),
    "long line": (CLEAN + "1" * (2**20 + 1), "line 7", "1048576 bytes"),
    "many columns": (CLEAN + "1," * 20000, "line 7", "16384 columns"),
    "endless title": ("#\n" * 100001 + CLEAN, "line 100001", "100000 lines"),
    "binary": (b"\x01\x02\x00\x03", "line 1", "not text"),
    "workbook": (b"PK\x03\x04...", "CSV"),
    "old matlab": (b"MATLAB 5.0 MAT-file", "-v7.3"),
    "classic netcdf": (b"CDF\x01\x00", "nccopy"),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_flaws(tmp_path, flaw):
    text, *phrases = FLAWS[flaw]
    assert_refused(run(table(tmp_path, text)), 2, "in.csv", *phrases)


def test_numbers_are_rounded_as_python_rounds_them(tmp_path):
    random = np.random.default_rng(5)
    values = random.standard_normal(30000) * 10.0 ** random.integers(-30, 30, 30000)
    words = [f"{v:.{d}e}" for v, d in zip(values, random.integers(0, 25, len(values)))]
    # Halfway between two doubles, or next to it; and the ends of the range.
    words += ["9007199254740993", "9007199254740993.0001", "1e23", "4.9e-324", "1e-400", "0."]
    text = "".join(f"{word}{',' if (i + 1) % 3 else chr(10)}" for i, word in enumerate(words))
    field = table(tmp_path, text + "1.5-100,-.5D+1,+2\n")
    solve("-n", 0, "--field", field, "-o", tmp_path / "out.h5")
    expected = [*map(float, words), 1.5e-100, -5, 2]
    assert read(tmp_path / "out.h5")["field/position"].ravel().tolist() == expected


@pytest.mark.parametrize(("dtype", "ranks"), [(np.float32, 1), (np.float64, 3)])
def test_a_result_table_holds_the_bits_of_the_hdf5_result(tmp_path, dtype, ranks):
    rows = ROWS.astype(dtype)
    path = write(
        tmp_path / "in.h5", {"sources/position": rows[:, :3], "sources/strength": rows[:, 3:]}
    )
    options = [path, "--outputs", "gradient,curl,potential", "--reproducible", "-o"]
    solve(*options, tmp_path / "out.h5")
    solve(*options, tmp_path / "text.CSV", ranks=ranks, env=TINY_PIECES)
    result = read(tmp_path / "out.h5")
    arrays = [result["field/position"], *(result[f"result/{name}"] for name in oracle.OUTPUTS)]
    header, *lines = (tmp_path / "text.CSV").read_text().splitlines()
    slopes = ",".join(f"dv{a}d{b}" for a in "xyz" for b in "xyz")
    assert header == f"x,y,z,vx,vy,vz,ax,ay,az,{slopes}"
    expected = np.hstack([array.reshape(5, -1) for array in arrays])
    assert np.array_equal(np.loadtxt(lines, dtype, delimiter=","), expected)
    assert not (tmp_path / "text.xmf").exists()
    again = ["--field", tmp_path / "text.CSV", "--reference", tmp_path / "text.CSV"]
    assert solve(path, *again, "--max-error", 1e-5)["error"]["points"] == 5


def test_the_field_file_is_spared(tmp_path):
    field = table(tmp_path, "x,y,z\n")
    assert solve("-n", 3, "--field", field)["field_points"] == 0
    assert_refused(run("-n", 3, "--field", field, "-o", field), 2, "overwrite")


def test_advance_takes_a_table(tmp_path):
    path = table(tmp_path, "vx,vy,vz,x,y,z\n1,2,-1,0,0,0.5\n")
    options = ["advance", path, "-o", tmp_path / "run", "--dt", 0.125, "--backend", "cpu"]
    succeed(*options, "--steps", 1)
    succeed(*options, "--steps", 2, "--resume")
    assert read(tmp_path / "run/step_000002.h5")["sources/position"].tolist() == [[0.25, 0.5, 0.25]]
