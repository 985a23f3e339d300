"""Entry points that join layers. Each has a module, and imports only what it needs."""
