"""The studies that `make results` writes into results/, one module a page."""
