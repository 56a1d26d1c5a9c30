"""What is special to playing Isolation."""
