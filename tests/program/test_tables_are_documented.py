"""The header, the man page and the manual agree with the library's own tables."""

import ctypes
import functools
import itertools
import re

import pytest
from launching import succeed
from support import LIBRARY, SOURCE

HEADER = (SOURCE / "src/include/nbody_curl.h").read_text()
# Where the header's comment on each table starts, and the declaration that ends it.
SECTIONS = {
    "options": ("---- Options ----", "nbc_set_option("),
    "stepper_options": ("Sets an option of the stepper from", "nbc_stepper_set_option("),
    "facts": ("---- Facts about", "nbc_get_text("),
    "stepper_facts": ("Gets a number that describes the run", "nbc_stepper_get_number("),
    "outputs": ("Fills curl", "nbc_evaluate("),
}
OPTION_TABLES = ["options", "stepper_options"]


def listed(ask):
    return [text.decode() for text in itertools.takewhile(bool, map(ask, itertools.count()))]


@functools.cache
def rows(table):
    library = ctypes.CDLL(str(LIBRARY))
    library.nbc_describe.restype = library.nbc_describe_choice.restype = ctypes.c_char_p

    def row(index):
        fields = ("name", "alias", "type", "default", "ranks", "help")
        texts = {f: library.nbc_describe(table.encode(), index, f.encode()) for f in fields}
        choices = listed(lambda i: library.nbc_describe_choice(table.encode(), index, i))
        return {f: text and text.decode() for f, text in texts.items()} | {"choices": choices}

    count = len(listed(lambda index: library.nbc_describe(table.encode(), index, b"name")))
    assert count > 0
    return [row(index) for index in range(count)]


def section(table):
    start, end = SECTIONS[table]
    return HEADER[HEADER.index(start) :].split(end)[0]


def words_in(text):
    return set(re.findall(r"[\w-]+", text))


def flag(name):
    return "--" + name.replace("_", "-")


@functools.cache
def offered_rows():
    """The library's options that some command takes."""
    offered = words_in(succeed("solve", "--help").stdout + succeed("advance", "--help").stdout)
    return [row for table in OPTION_TABLES for row in rows(table) if flag(row["name"]) in offered]


@pytest.mark.parametrize("table", SECTIONS)
def test_the_header_names_every_row(table):
    named = words_in(section(table).replace(", _y, _z", " baseline_impulse_y baseline_impulse_z"))
    names = {row["name"] for row in rows(table)}
    if table == "stepper_facts":  # it refers to the options for those of the baseline
        names -= {row["name"] for row in rows("stepper_options") if "baseline" in row["name"]}
    assert names <= named


@pytest.mark.parametrize("table", OPTION_TABLES)
def test_the_header_gives_each_option_its_default_and_choices(table):
    entries = dict(re.findall(r"^ \*   (\w+)  +(.*(?:\n \* {17}.*)*)", section(table), re.M))
    by_name = {row["name"]: row for row in rows(table)}
    assert set(entries) <= set(by_name)
    for name, row in by_name.items():
        assert max(map(len, row["help"].splitlines())) <= 60, name
        # A run's history shares an entry, and so does the free stream.
        if row["default"] and not re.fullmatch(r"baseline_.*|freestream_[yz]", name):
            assert re.split("[ :]", entries[name])[0] == row["default"], name
            assert {*row["choices"], row["alias"]} - {None} <= words_in(entries[name]), name


def test_the_man_page_gives_each_option_its_choices():
    page = (SOURCE / "src/app/nbody_curl.1").read_text().replace("\\-", "-")
    options = page.split(".SH OPTIONS")[1].split(".SH")[0].split(".TP\n")[1:]
    entries = {re.search(r"--[\w-]+", entry)[0]: entry for entry in options}
    for row in offered_rows():
        wanted = set(row["choices"]) - {"auto"} | ({flag(row["alias"])} if row["alias"] else set())
        assert wanted <= words_in(entries[flag(row["name"])]), row["name"]


def test_the_manual_gives_each_option_its_choices_and_default():
    manual = "".join((SOURCE / "docs" / page).read_text() for page in ("program.md", "advance.md"))
    for row in offered_rows():
        entry = re.search(rf"^\| `{flag(row['name'])}[ `].*", manual, re.M)[0]
        assert set(row["choices"]) <= words_in(entry), row["name"]
        # For the other options the manual says what the default does, or has no such column.
        if row["default"] not in ("0", "false", "auto") and row["name"] not in ("model", "launch"):
            assert row["default"] in entry.rsplit(" | ", 1)[1], row["name"]


def test_the_manual_lists_the_options_that_each_rank_sets_for_itself():
    manual = (SOURCE / "docs/program.md").read_text()
    own = words_in(re.search(r"^.*each rank has its own.*", manual, re.M)[0])
    for row in rows("options"):
        if row in offered_rows():
            assert (flag(row["name"]) in own) == (row["ranks"] == "own"), row["name"]
