"""The fast path to the scheduler.

Storing a probe and deleting it costs several times as much as judging it. So where it is safe, a scheduler
gets admitted pods from a feed. All other questions take the plain path, on which everything is stored.
"""
