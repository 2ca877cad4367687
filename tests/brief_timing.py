"""A sweep's timings at toy size. In full, they would take longer than its training."""

from distill.search import timing

BRIEF = {"_ROUGH_TURNS": 1, "_CAREFUL_TURNS": 2, "_ROUGH_WORDS": 1000, "_CAREFUL_WORDS": 2000}


def time_briefly():
    vars(timing).update(BRIEF)
