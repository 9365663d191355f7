"""Toloka's results: one row an answer, with the columns' roles in their prefixes."""

from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.request import Request


def recognises(sheet: Sheet) -> bool:
    return bool(sheet.prefixed("OUTPUT:") and (sheet.prefixed("ASSIGNMENT:") or sheet.prefixed("INPUT:")))


def layout(sheet: Sheet, request: Request) -> Layout:
    answers, inputs, golden = (sheet.prefixed(prefix) for prefix in ("OUTPUT:", "INPUT:", "GOLDEN:"))
    task = sheet.find("ASSIGNMENT:task_id")
    assignment = sheet.find("ASSIGNMENT:assignment_id")
    return Layout(
        sheet,
        "Toloka results",
        # The task's id is left out of a download unless it is asked for.
        task=(task,) if task else tuple(sorted(inputs.values())) or ("ASSIGNMENT:task_id",),
        worker=sheet.find("ASSIGNMENT:worker_id", "ASSIGNMENT:user_id") or "ASSIGNMENT:worker_id",
        answers=tuple(answers.values()),
        prefixes=("OUTPUT:", "INPUT:"),
        inputs=inputs,
        golds={answers[name]: column for name, column in golden.items() if name in answers},
        planted=True,
        time=sheet.find("ASSIGNMENT:submitted", "ASSIGNMENT:started"),
        started=sheet.find("ASSIGNMENT:started") if sheet.find("ASSIGNMENT:submitted") else None,
        status=sheet.find("ASSIGNMENT:status"),
        pay=sheet.find("ASSIGNMENT:reward"),
        currency="USD",
        assignment=assignment,
        page=assignment,
    )
