"""Render docs/speed.md, and the README's sentence on speed, from results/speed/."""

from benchmarks.page import rendered
from maskgauge.core.files import write_atomically

for path, text in rendered().items():
    write_atomically(path, text)
