"""Tells a web address of each incident, at least once.

`sending` follows the committed events, `incidents` picks those worth a page, and `receiver` posts
each in one of the `formats`.
"""
