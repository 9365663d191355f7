"""From bytes to text."""

import codecs
import re
from itertools import islice

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option

# Unicode, and the code pages that Excel saves in.
_ENCODINGS = [
    "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp874", "cp932", "gb18030", "cp949", "big5",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256",
]  # fmt: skip
_WORD = re.compile(rb"[A-Za-z]{0,12}+[\x80-\xff][^\0-,;]*")


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the name of the encoding that it was in."""
    encoding = encoding or ("utf-8" if data.isascii() else _detected(data))
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"{option('encoding', encoding)} is no encoding, such as utf-8 or cp1251") from None
    except UnicodeError:
        raise InputError(
            f"it is not a table in {encoding}: save it as CSV in UTF-8, or give its {option('encoding')}"
        ) from None
    if text.startswith("%PDF") or text[:200].count("\0") > 4:
        raise InputError("it is not a table in an encoding that can be read: save it as CSV in UTF-8")
    return data if name == "utf-8" and not data.startswith(codecs.BOM_UTF8) else text.encode(), name


def _detected(data: bytes) -> str:
    import chardet

    # A log repeats a few labels among many ids, which misleads a detector of prose: it sees each word once.
    words = b" ".join(dict.fromkeys(word[0] for word in islice(_WORD.finditer(data), 20_000)))
    return chardet.detect(words, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
