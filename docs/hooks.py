"""MkDocs hooks."""

import re


def on_page_markdown(markdown, **_):
    """Cyclopts' plugin gives each list option of a nested command an `--empty-` twin, which ours do not have."""
    return re.sub(r", --empty-[\w-]+", "", markdown)
