"""The checks on a batch's amounts and limits."""

from decimal import Decimal
from typing import Any

from bayescrowd import money
from bayescrowd.logs.batches.job import Terms
from bayescrowd.logs.batches.question import Question
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option

MOST_TASKS_A_SESSION = 200
_AMOUNTS = {
    "budget": "the budget",
    "vote_cost": "the cost of a vote",
    "error_cost": "the cost of an error",
    "value_high": "the value of high-quality work",
    "bonus_cost": "the bonus",
    "rewards": "the rewards",
}
_NEEDS = (
    ("budget", "vote_cost"),
    ("error_cost", "vote_cost"),
    ("value_high", "bonus_cost"),
    ("bonus_cost", "value_high"),
    ("bonus_cost", "session"),
)
_EITHER = ("budget", "max_votes"), ("error_cost", "accuracy")


def terms_of(question: Question, has_gold: bool, **given: Any) -> Terms:
    for name, needed in _NEEDS:
        if given[name] is not None and given[needed] is None:
            raise InputError(f"{option(name)} needs {option(needed)}")
    for first, second in _EITHER:
        if given[first] is not None and given[second] is not None:
            raise InputError(f"give {option(first)} or {option(second)}, and not both")
    amounts = {name: _above_zero(given[name], what) for name, what in _AMOUNTS.items()}
    given |= amounts
    given["currency"] = money.currency_code(given["currency"])
    terms = Terms(**given)
    _check_limits(terms)
    if terms.accuracy and question.answers != CLASSES:
        raise InputError(f"{option('accuracy')} is only for classes: set a budget or {option('max_votes')}")
    check_mechanism(terms.mechanism, question, has_gold)
    _check_payable(terms)
    return terms


def _above_zero(value: money.Amount | None, what: str) -> Decimal | None:
    if value is None:
        return None
    if not (amount := money.amount(value, what)):
        raise InputError(f"{what} must be above zero")
    return amount


def _check_limits(terms: Terms) -> None:
    for name in ("max_votes", "session"):
        if (count := getattr(terms, name)) is not None and not (count >= 1 and count % 1 == 0):
            raise InputError(f"{option(name)} must be a whole number from 1 up, not {count}")
    if terms.accuracy is not None and not 0 < terms.accuracy < 1:
        raise InputError(
            f"{option('accuracy')} is a share between 0 and 1, such as 0.9, not {terms.accuracy:g}"
        )
    if not 0 < terms.lease_minutes <= 7 * 24 * 60:
        raise InputError(f"{option('lease_minutes')} must be above zero, and at most a week")
    if terms.budget and terms.vote_cost and terms.budget - (terms.rewards or 0) < terms.vote_cost:
        raise InputError(f"the budget of {terms.budget} leaves too little for one vote at {terms.vote_cost}")
    if terms.bonus_cost and not 2 <= (terms.session or 0) <= MOST_TASKS_A_SESSION:
        raise InputError(f"with bonuses, {option('session')} must be from 2 to {MOST_TASKS_A_SESSION} tasks")


def check_mechanism(mechanism: str, question: Question, has_gold: bool) -> None:
    from bayescrowd.rewards.mechanisms import DEFAULT, MECHANISMS

    if mechanism not in MECHANISMS:
        raise InputError(f"there is no mechanism {mechanism!r}: choose {', '.join(MECHANISMS)}")
    if question.answers != CLASSES and mechanism != DEFAULT:
        raise InputError(f"the {mechanism} mechanism is only for classes: leave out {option('mechanism')}")
    if mechanism in ("gold", "trust") and not has_gold:
        raise InputError(f"the {mechanism} mechanism needs known answers: give {option('gold')}")


def _check_payable(terms: Terms) -> None:
    for name in ("bonus_cost", "rewards"):
        cents = money.cents(getattr(terms, name) or 0, _AMOUNTS[name])
        if cents % money.unit(terms.currency):
            raise InputError(f"{terms.currency} has no cents, so {_AMOUNTS[name]} must be a whole amount")
