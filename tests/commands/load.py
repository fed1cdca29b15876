"""Works and rests by turns, for up to 3 s each, as a build or a browser does."""
import random
import time

memory = bytearray(64 << 20)
while True:
    end = time.monotonic() + random.uniform(0.1, 3)
    while time.monotonic() < end:
        memory.count(1)
    time.sleep(random.uniform(0.1, 3))
