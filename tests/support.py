"""Where the tree and the build under test are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("NBC_BUILD_DIR", SOURCE / "build")).resolve()
LIBRARY = BUILD / ".libs" / "libnbody_curl.so"
PROGRAM = BUILD / "nbody_curl"
