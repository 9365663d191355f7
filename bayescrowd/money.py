"""Amounts of money, held as whole cents so that sums are exact."""

import re
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from functools import cache

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

type Amount = str | int | float | Decimal

LARGEST = Decimal(10) ** 12
_MARK = r"[A-Z]{0,2}[$£¥\u20a0-\u20c0]|(?<![A-Z])[A-Z]{3}(?![A-Z])"
_SIGN = re.compile(f"^({_MARK})|({_MARK})$")


def amount(value: Amount, what: str) -> Decimal:
    """A non-negative amount, which may be finer than a cent, as rates and costs are."""
    try:
        number = Decimal(str(value).strip())
    except InvalidOperation:
        raise InputError(f"{what} must be an amount such as 12.50, not {str(value)!r}") from None
    if not number.is_finite() or not 0 <= number < LARGEST:
        raise InputError(f"{what} must be zero or more and below {LARGEST:,}, not {value}")
    return abs(number)


def cents(value: Amount, what: str) -> int:
    """An amount that can be paid: a whole number of cents."""
    hundredths = amount(value, what) * 100
    if hundredths != int(hundredths):
        raise InputError(f"{what} must be a whole number of cents, not {value}")
    return int(hundredths)


def decimal(count: int) -> Decimal:
    """Cents as an amount that prints with two decimals."""
    return Decimal(int(count)).scaleb(-2)


def unit(currency: str) -> int:
    """The least that can be paid, in cents."""
    from babel.numbers import get_currency_precision

    return 1 if get_currency_precision(currency) else 100


def written(value: Decimal, currency: str) -> str:
    """As in $1.50, or $0.005."""
    from babel.numbers import format_currency

    return str(format_currency(value, currency, locale="en", decimal_quantization=False))


def currency_code(text: str) -> str:
    if (code := text.strip().upper()) not in _symbols():
        raise InputError(f"the currency must be an ISO 4217 code such as USD or GBP, not {text!r}")
    return code


def sign_of(text: str) -> str:
    """The currency sign or code that is written before or after an amount, or ""."""
    found = _SIGN.search(text.strip())
    return found[0] if found else ""


def currency_of(source: object, codes: Iterable[str], signs: Iterable[str]) -> str | None:
    """The one currency that the codes name and that fits the signs. A bare $ fits any dollar, and implies USD."""
    named = {currency_code(code) for code in codes}
    written = set(signs) - {""}
    meant = {symbol: code for code, symbol in _symbols().items()} | {"US$": "USD"}
    meant |= {code: code for code in _symbols()}
    if named:
        # A sign that English does not use, such as the rouble's, contradicts nothing.
        own = _symbols()[min(named)]
        written = {sign for sign in written if (sign in meant or sign.isalpha()) and not own.endswith(sign)}
    if unknown := written - set(meant):
        raise InputError(
            f"{source}: say with {option('currency')} which currency {listed(unknown)} stands for"
        )
    found = sorted(named | {meant[sign] for sign in written})
    if len(found) > 1:
        raise InputError(
            f"the amounts of {source} are said to be in {listed(found)}: give them in one currency"
        )
    return found[0] if found else None


@cache
def _symbols() -> dict[str, str]:
    from babel.numbers import get_currency_symbol, list_currencies

    return {code: get_currency_symbol(code, "en") for code in list_currencies()}
