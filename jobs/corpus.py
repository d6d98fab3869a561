"""ray job submit --working-dir . -- python jobs/corpus.py KIND INPUT... -o CORPUS [key=value]"""

import sys

from nougat_ray.cli import main

if __name__ == "__main__":
    sys.exit(main(["corpus", *sys.argv[1:]]))
