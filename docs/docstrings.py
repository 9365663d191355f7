"""Extensions that prepare the docstrings for the API reference."""

import re

import griffe

SHARED_ENTRY = re.compile(r"^(\w+(?:, \w+)+)((?: : .*)?(?:\n    .*)*)$", re.MULTILINE)


class OnlyForUsers(griffe.Extension):
    """A member that is meant for users has sections in its docstring. The rest serve the package itself."""

    def on_class_members(self, *, cls, **_):
        for member in cls.members.values():
            if not member.is_alias and member.docstring and "\n---" not in member.docstring.value:
                member.docstring = None


class OneNameAnEntry(griffe.Extension):
    """Griffe would give all the names in `chains, draws : int` the default of the first."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = SHARED_ENTRY.sub(_apart, obj.docstring.value)


def _apart(entry):
    return "\n".join(name + entry[2] for name in entry[1].split(", "))
