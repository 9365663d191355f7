"""A fit in a folder: its files, opening it, and the formats before today's."""
