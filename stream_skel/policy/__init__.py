"""What to learn, follow, hold and propose. It knows classes by slot, and no names.

A reading goes through `learner`: `search`, `deciding`, then `labelled` or `unlabelled`. Those
that fit badly wait in CR (`kept`) for `rounds`, which try clusters (`trial`), gather `evidence` and
reach `verdicts`. A seed batch goes through `glitches`, `scaling`, `planting` and `calibration`.
The tuned numbers of all these are in `tuning`.
"""
