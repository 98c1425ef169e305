"""One function for each command."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["analyze"])[0]
