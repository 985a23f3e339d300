"""One short module a library, and the one table that declares them all.

A module runs in a worker beside its library, where maskgauge may be absent and Python as old as
3.9. It imports its library at the top and defines one function::

    def calls(reference, prediction, spacing):
        return {"hd": lambda: ..., "hdN": lambda percentile: ...}

The keys are its row's `metrics`. The masks come in the dtype and shape that the user gave, and
the spacing is a tuple of floats in the arrays' axis order. `calls` runs once for each pair, so the
lambdas can share work. To refuse an input, the module raises ``NotImplementedError(reason)``.
A row's `options` are passed to `calls` by keyword, and at the start to any ``prepare``.

A module never repairs its library and never borrows maskgauge's arithmetic.
"""
