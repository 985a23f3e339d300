"""Installing a library on the side, and calling it in a process of its own."""
