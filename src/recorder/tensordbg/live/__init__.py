"""The job's side of `tensordbg debug`. Nothing here is imported under plain `record`.

The debugger decides where to stop, so this side only tells it what has happened, waits, and serves values.
docs/debugging.md describes the messages.
"""
