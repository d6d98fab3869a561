"""`python warden.py COMMAND...` runs a command that can touch only the current folder.

It is a process of its own because a parent with threads cannot safely do this between fork and
exec, and because something has to stay behind and end the command when the parent dies.
"""

import os
import resource
import select
import signal
import sys
from pathlib import Path

from py_landlock import AccessFs, Landlock

MOST_MEMORY = 4 << 30
MOST_FILE_BYTES = 512 << 20

_CODE = ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64")
_DATA = (
    *("/usr/share", "/usr/local/share/texmf", "/usr/local/share/perl", "/var/lib/texmf"),
    *("/etc/texmf", "/etc/perl", "/etc/xml", "/etc/papersize", "/etc/ld.so.cache", "/dev/urandom"),
)


def confine(program: Path) -> None:
    """Deny every other file, and with newer kernels TCP and signals to other processes."""
    # TeX Live's own installer keeps programs and data under one root, which can be anywhere.
    roots = [root for root in program.parents if (root / "texmf-dist").is_dir()]
    rules = Landlock(strict=False).allow_read_write(".")
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    for path in filter(Path.exists, [*map(Path, _CODE + _DATA), *roots, program]):
        listing = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
        rules.add_path_rule(path, access=AccessFs.READ_FILE | listing)
    rules.allow_execute(*filter(os.path.exists, _CODE), *roots, program).apply()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for kind, most in (resource.RLIMIT_AS, MOST_MEMORY), (resource.RLIMIT_FSIZE, MOST_FILE_BYTES):
        current = resource.getrlimit(kind)[0]
        limit = most if current == resource.RLIM_INFINITY else min(most, current)
        resource.setrlimit(kind, (limit, limit))


def main(command: list[str]) -> int:
    confine(Path(command[0]).resolve())
    no_input = (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    child = os.posix_spawn(
        command[0], command, os.environ, file_actions=[no_input], setsigdef=ignored_by_python
    )
    # The parent never writes to this input, so it turns readable only when the parent is gone.
    if sys.stdin in select.select([sys.stdin, os.pidfd_open(child)], [], [])[0]:
        os.killpg(0, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
