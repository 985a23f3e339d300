"""Speed and memory beside the peers. Run a module with ``python -m benchmarks.NAME``."""
