"""The Agent interface, and the searches, solvers and learned players behind it."""

# A module loaded under two names would give numba two copies of every type.
if __name__ != "plyground.agents":
    raise ImportError(f"import this package as 'plyground.agents', not as '{__name__}'")
