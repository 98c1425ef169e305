"""Finding and installing the external programs."""
