"""One module a subcommand. Each imports what it needs when it runs, so that help is instant."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
