"""Qualtrics and Google Forms: a row for each participant."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import folded
from bayescrowd.files.tables.objects import parsed
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import LABEL_NAMES, TASK_NAMES, people
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import left_out
from bayescrowd.logs.reading.request import ROW
from bayescrowd.logs.reading.votes.sifting import is_placeholder
from bayescrowd.messages.words import counted

# What survey tools and Prolific add to each participant's row.
_OWN = re.compile(
    r"(start|end|recorded)date|ipaddress|progress|finished|response(id|set)|recipient.*|external(data)?reference"
    r"|location(lat|long)itude|distributionchannel|userlanguage|studyid|sessionid|submissionid|(total)?score|sc\d"
    r"|q(recaptcha|relevantid|ballotbox|datapolicy|totalduration).*|emailaddress|.*\[(score|feedback)\]"
    r"|consent|age|gender|sex|.*(firstclick|lastclick|pagesubmit|clickcount)"
)
_PERSONAL = re.compile(
    r"\byour (age|gender|sex|race|ethnicity|nationality|name|e-?mail|(native|first) language)\b"
    r"|\b(your|level of) education\b"
    r"|how old are you|\b(I|you) (consent|agree to (participate|take part))|consent form|informed consent",
    re.IGNORECASE,
)
_ASKS_ID = re.compile(r"(prolific|mturk|worker)\W*p?id\b", re.IGNORECASE)
# Google Forms' first column, in the languages of its commonest users.
_TIMESTAMP = {
    "timestamp", "zeitstempel", "horodateur", "marcatemporal", "carimbodedata/hora", "informazionicronologiche",
    "tijdstempel", "sygnaturaczasowa", "zamandamgası", "отметкавремени", "タイムスタンプ", "타임스탬프", "时间戳记",  # noqa: RUF001
}  # fmt: skip
_NOT_REAL = {
    "preview": ("1", "2", "17", "survey preview", "survey test", "offline survey preview", "preview", "test"),
    "spam response": ("8", "9", "12", "spam", "survey preview spam", "imported spam"),
}


def is_qualtrics(sheet: Sheet) -> bool:
    return (
        _extra_rows(sheet) > 0
        or len(sheet.find_all("ResponseId", "RecordedDate", "DistributionChannel")) == 3
    )


def is_form(sheet: Sheet) -> bool:
    if folded(sheet.columns[0]) not in _TIMESTAMP or sheet.find(*TASK_NAMES, *LABEL_NAMES, "id"):
        return False
    return all(column.isdecimal() for column in people(sheet.columns))


def _extra_rows(sheet: Sheet) -> int:
    """Qualtrics follows its header with the questions' text and ids; its workbooks have the text alone."""
    top = [str(cell) for cell in sheet.table.iloc[:2, 0]]
    if ids := [row for row, cell in enumerate(top, 1) if re.match(r"""\{["']ImportId""", cell)]:
        return ids[0]
    response = sheet.find("ResponseId", "V1")
    return int(bool(response) and folded(sheet.table[response].iloc[0]) == "responseid")


def qualtrics(sheet: Sheet) -> Layout:
    extra = _extra_rows(sheet)
    texts = dict(sheet.table.iloc[0].astype(str)) if extra else {}
    # The legacy export calls its own columns V1 to V10, and names them below.
    own = {name: text for name, text in texts.items() if re.fullmatch(r"V\d+", name) and "V1" in texts}
    sheet = sheet.with_columns({text: sheet[name] for name, text in own.items()}).without(*own)
    ids = [parsed(str(cell)) for cell in sheet.table.iloc[extra - 1]] if extra else []
    keep = np.arange(len(sheet)) >= extra
    notes = []
    for what, words in _NOT_REAL.items():
        marks = [sheet[column].among(*words) for column in sheet.find_all("Status", "DistributionChannel")]
        dropped = keep & np.any(marks, axis=0)
        notes.append(left_out(dropped.sum(), what, " of the survey"))
        keep &= ~dropped
    if not keep.any():
        raise sheet.error("the survey has no responses")
    asked = [name for name, text in texts.items() if name not in own and _ASKS_ID.search(text)]
    return Layout(
        sheet.take(keep).without(sheet.find("Status")),
        "a Qualtrics survey",
        time=sheet.find("EndDate", "RecordedDate"),
        zone=next((each["timeZone"] for each in ids if isinstance(each, dict) and "timeZone" in each), None),
        spare_worker=sheet.find("ResponseId"),
        asks_id=tuple(asked),
        passed_over=tuple(name for name, text in texts.items() if name not in own and _PERSONAL.search(text)),
        clicked=True,
        notes=tuple(notes),
    )


def form(sheets: Sequence[Sheet]) -> Layout:
    """Downloads of one form, in which a later one repeats the rows of an earlier."""
    sheet = Sheet.concat(sheets)
    nth = sheet.table.groupby([sheet.paths.codes, *sheet.columns]).cumcount()
    sheet = sheet.take(~pd.concat([sheet.table, nth], axis=1).duplicated().to_numpy())
    row = sheet.find(ROW) or ROW
    if row not in sheet.table:
        sheet = sheet.with_columns({ROW: Coded.of(pd.Series(range(1, len(sheet) + 1)))})
    emails = tuple(sheet.find_all("Email Address", "Email", "Username"))
    return Layout(
        sheet, "a Google Form", time=sheet.columns[0], spare_worker=row, asks_id=emails, clicked=True
    )


def typed_ids(base: Layout) -> list[str]:
    """The columns in which a survey asks for the worker's id in words, as in "What is your Prolific ID?"."""
    return [*(column for column in base.sheet.columns if _ASKS_ID.search(column)), *base.asks_id]


def personal(base: Layout) -> tuple[str, ...]:
    """The columns that ask about the participant."""
    return (*base.passed_over, *filter(_PERSONAL.search, base.extras))


def about_tasks(base: Layout) -> tuple[str, ...]:
    """The columns that are not the tool's own, nor about the participant."""
    aside = {*personal(base), base.spare_worker, *typed_ids(base)}
    return tuple(
        column for column in base.extras if column not in aside and not _OWN.fullmatch(folded(column))
    )


def with_spare_ids(layout: Layout) -> Layout:
    """Participants whose id is missing are told apart by their response."""
    sheet = layout.sheet
    worker = layout.find(layout.worker or "")
    if not (worker and layout.spare_worker):
        return layout
    unknown = is_placeholder(sheet[worker]) | sheet[worker].among(
        "", "na", "n/a", "nan", "null", "none", "undefined"
    )
    if not unknown.any():
        return layout
    sheet = sheet.with_columns({worker: sheet[layout.spare_worker].where(unknown, sheet[worker])})
    note = f"Named {counted(unknown.sum(), 'response')} by {layout.spare_worker!r}, since {worker!r} is blank there."
    return replace(layout, sheet=sheet).with_notes(note)
