"""ray job submit --working-dir . -- python jobs/convert.py INPUT... -o OUTPUT [key=value ...]"""

import sys

from nougat_ray.cli import main

if __name__ == "__main__":
    sys.exit(main(["convert", *sys.argv[1:]]))
