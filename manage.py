#!/usr/bin/env python
import os
from pathlib import Path

from elearn.cli import main

if __name__ == "__main__":
    os.environ.setdefault("ELEARN_HOME", str(Path(__file__).resolve().parent / ".elearn"))
    main()
