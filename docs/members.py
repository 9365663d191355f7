"""Which members of a class the API reference shows."""

import griffe


class OnlyForUsers(griffe.Extension):
    """A member that is meant for users has sections in its docstring. The rest serve the package itself."""

    def on_class_members(self, *, cls, **_):
        for member in cls.members.values():
            if not member.is_alias and member.docstring and "\n---" not in member.docstring.value:
                member.docstring = None
