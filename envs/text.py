"""Text that comes from users, their files and their agents."""


def printable(text: str) -> str:
    """With a space for each control character, which a terminal would obey and XML cannot hold."""
    return "".join(each if each.isprintable() else " " for each in text)
