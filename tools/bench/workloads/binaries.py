"""Usage: binaries.py DEEP DIRECTORY COUNT PAUSE_SECONDS

Runs that many copies of the program `deep`, each once. No two have the same symbols, so nothing
that was read from one can serve another.
"""
import subprocess
import sys
import time
from pathlib import Path

KEPT = 200


def main(original: str, directory: str, count: str, pause: str) -> None:
    image = Path(original).read_bytes()
    for number in range(int(count)):
        copy = Path(directory, f"deep-{number}")
        copy.write_bytes(image.replace(b"step_", b"%05x" % number))
        copy.chmod(0o755)
        subprocess.run([copy, "30", "1", "5"], check=True)
        Path(directory, f"deep-{number - KEPT}").unlink(missing_ok=True)
        time.sleep(float(pause))


if __name__ == "__main__":
    main(*sys.argv[1:])
