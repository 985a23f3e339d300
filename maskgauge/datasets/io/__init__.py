"""One file to an `Image`. A format's module loads, with its library, on first use."""
