import sys

from tuimon.cli import main

sys.exit(main())
