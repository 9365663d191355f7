"""A batch that is being collected. There is no web code here."""

from lazy_loader import attach_stub

# The names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
