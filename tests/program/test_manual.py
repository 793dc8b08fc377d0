"""The help, the man page and the manual name the same options."""

import re

import pytest
from launching import succeed
from support import SOURCE


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.mark.parametrize(
    "pages", [["src/app/nbody_curl.1"], ["docs/program.md", "docs/advance.md"]]
)
def test_every_option_is_documented(pages):
    commands = ("solve", "generate", "advance", "devices")
    helps = [succeed(command, "--help").stdout for command in commands]
    assert max(len(line) for text in helps for line in text.splitlines()) <= 100
    offered = options_in("".join(helps))
    assert {"--json", "--no-reference"} <= offered
    manual = "".join((SOURCE / page).read_text() for page in pages)
    assert offered <= options_in(manual.replace("\\-", "-"))
