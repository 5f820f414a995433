"""The mathematics on arrays: a bank of skeletons, their disturbance and their update.

Nothing here knows a name. Classes and skeletons are slots of a `Bank`.
"""
