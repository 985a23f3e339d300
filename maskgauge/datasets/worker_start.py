"""What a worker process does first. It imports little, so that this comes before the rest."""

import gc
import importlib
import os
import signal
import threading
import time

# Scoring has no work for BLAS. Its threads spin as they start, and forbid a fork.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


def follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(2)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    gc.disable()  # The imports' objects are no garbage, and need no sweeping.
    importlib.import_module("maskgauge.datasets.scoring")
    gc.freeze()
    gc.enable()
