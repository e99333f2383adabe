"""`python -m dman`."""

import sys

from dman.cli.main import main

sys.exit(main())
