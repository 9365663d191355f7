"""Judges as stand-ins for people: what they predict, and how well."""
