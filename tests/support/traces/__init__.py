"""Hardware traces that no hardware made, with the true list of instructions behind them.

programs.py assembles small programs and runs them in a toy interpreter. One module for each kind
of trace encodes such a run as packets, and recording.py wraps them in a perf.data.
"""
