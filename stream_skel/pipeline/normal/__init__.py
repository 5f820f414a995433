"""A source's normal: its bank of healthy skeletons, and how each sensor departs from them.

A reading meets `expecting`, `views`, `channels`, `troubles` and `learning` in that order, under
`judging`. A seed meets `fitting`, which calls `mixture`, `clock` and `limits`.
"""
