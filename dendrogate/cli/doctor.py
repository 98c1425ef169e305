"""dendrogate doctor"""

import argparse
from dataclasses import asdict

from dendrogate.cli.common import Outcome
from dendrogate.errors import ToolError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-install", action="store_true", help="only look; install nothing")
    parser.add_argument("--clean", action="store_true", help="empty the cache of builds")


def run(args: argparse.Namespace) -> Outcome:
    from dendrogate.api.doctor import doctor

    found = doctor(install=not args.no_install, clean=args.clean)
    if found.missing:
        raise ToolError(f"not ready: {', '.join(found.missing)}\n{found.summary}")
    return Outcome({"passed": True, **asdict(found)}, found.summary)
