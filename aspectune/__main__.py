import sys

from aspectune.cli.main import main

sys.exit(main())
