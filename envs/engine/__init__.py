"""The engine that steps many games at once, under every env and match."""
