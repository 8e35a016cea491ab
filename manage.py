#!/usr/bin/env python
from ops_portal.cli import main

if __name__ == "__main__":
    main()
