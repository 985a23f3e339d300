"""How kernels are compiled, cached and threaded. Only this package imports Numba's internals."""
