"""The pattern network: `eval=nn`."""
