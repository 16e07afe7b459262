"""The examples in the pages of the manual."""

import re

from kxtest import native

DOCS = native.ROOT / "docs"


def read_blocks(page, language):
    text = (DOCS / page).read_text()
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def read_commands(page):
    """Each `sh` block, with the `text` block that follows it, or else None."""
    pattern = r"```sh\n(.*?)```\n(?:```text\n(.*?)```)?"
    matches = re.finditer(pattern, (DOCS / page).read_text(), re.DOTALL)
    return [each.groups() for each in matches]
