"""A Python program that knows only the nvtx package. It prints what own_clock.h prints."""

import json
import time
from contextlib import contextmanager

import nvtx


@contextmanager
def timed(name, **options):
    readings = [time.monotonic() * 1e3]
    with nvtx.annotate(name, **options):
        readings.append(time.monotonic() * 1e3)
        yield readings
        readings.append(time.monotonic() * 1e3)
    readings.append(time.monotonic() * 1e3)


@nvtx.annotate(domain="model")
def forward():
    time.sleep(0.006)


for n in range(12):
    with timed("step", payload=n + 20) as step:
        with timed("load") as load:
            time.sleep(0.004)
        forward()
    print(json.dumps({"n": n + 20, "step": step, "input": load}))
