"""The release's number, apart from the top package so that any layer can read it."""

VERSION = "0.2.0"
