"""How kernels are compiled, cached and vectorised. All use of numba's internals is here."""
