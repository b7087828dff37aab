"""Splits its time 3:1 between gross, which C code calls, and a method of another thread."""
import sys
import threading
import time


def gross(rounds):
    total = 0
    for each in range(rounds): total ^= each  # HOT LINE
    return total


class Büro:
    def 税(self, seconds):
        while time.thread_time() < seconds:
            total = 0
            for each in range(3000): total ^= each


def settle(seconds):
    while time.thread_time() < seconds:
        sorted([3000], key=gross)


seconds = float(sys.argv[1])
helper = threading.Thread(target=Büro().税, args=[seconds / 4])
helper.start()
settle(time.thread_time() + seconds * 3 / 4)
helper.join()
