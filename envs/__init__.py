"""The game contract, each game's rules, and the adapters to other libraries."""

# A module loaded under two names would give numba two copies of every type.
if __name__ != "plyground.envs":
    raise ImportError(f"import this package as 'plyground.envs', not as '{__name__}'")
