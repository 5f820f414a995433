"""Soft agglomeration, Bayesian refinement and c-means, for the bootstrap and for CR alike.

Inside this package a table is held as `columns`, of shape (features, rows), so that the kernels'
innermost loops run along the rows and vectorise at any width.
"""
