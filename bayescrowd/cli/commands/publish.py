"""`bayescrowd publish`."""

from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from bayescrowd.messages.options import quoted

if TYPE_CHECKING:
    from bayescrowd.live.publishing import Draft

app = App(name="publish")


@app.default
def publish(
    folder: Path,
    /,
    *,
    url: str,
    session: int | None = None,
    minutes: int | None = None,
    places: int | None = None,
    fee: float | None = None,
    study: str | None = None,
) -> None:
    """Make a draft study on Prolific for a served batch. The token is read from PROLIFIC_TOKEN.

    Parameters
    ----------
    folder
        The batch's folder.
    url
        The https address at which workers reach your server.
    session
        How many tasks each worker does, if `serve` was not given that; by default 30.
    minutes
        How long a session takes; by default from the answers so far, or else ten seconds a task.
    places
        How many workers to recruit; by default as many as the budget allows.
    fee
        Prolific's fee with any VAT, such as 0.333; by default Prolific is asked, or else 0.428.
    study
        The id of a study that you made by hand.
    """
    from bayescrowd.live import Batch
    from bayescrowd.platforms.tokens import token_in

    draft = Batch.open(folder).publish(
        url, session=session, minutes=minutes, places=places, fee=fee, study=study
    )
    if draft.study is None:
        cause = "People have come already" if token_in("PROLIFIC_TOKEN") else "There is no PROLIFIC_TOKEN"
        print(f"{cause}, so no study was made. The study on Prolific needs these settings:")
    else:
        print(
            f"Made the draft study {draft.study}:"
            if draft.is_new
            else f"This batch has the study {draft.study}:"
        )
    print(*_lines(draft), sep="\n")
    print("From now on, this batch pays by the session.")
    if draft.study is None:
        print("Make the study by hand, and run this again with --study ID.")
    else:
        print(
            f"Nothing is published or paid yet. Run `bayescrowd serve {quoted(folder)}`, and publish it on Prolific."
        )
    if not token_in("PROLIFIC_TOKEN"):
        print("Unless the server has PROLIFIC_TOKEN, anyone who has the workers' link can take a place.")


def _lines(draft: "Draft") -> list[str]:
    from bayescrowd import money

    settings = draft.settings
    reward = money.decimal(settings["reward"])
    hourly = money.written(round(reward * 60 / settings["estimated_completion_time"], 2), draft.currency)
    rows = {
        "Name": settings["name"],
        "Link": settings["external_study_url"],
        "Places": settings["total_available_places"],
        "Minutes": settings["estimated_completion_time"],
        "Reward": f"{money.written(reward, draft.currency)}, which is {hourly} an hour",
    }
    for each in settings["completion_codes"]:
        action = each["actions"][0]
        rows[f"Code {each['code']}"] = (
            f"Ask for a return: {action['return_reason']}" if len(action) > 1 else "Completed: review it"
        )
    cost = f"\nWith Prolific's fee, the places cost {money.written(draft.cost, draft.currency)}."
    extra = f" Bonuses and rewards add at most {money.written(draft.bonuses, draft.currency)}." * bool(
        draft.bonuses
    )
    return [*(f"  {name + ':':<15}{value}" for name, value in rows.items()), cost + extra]
