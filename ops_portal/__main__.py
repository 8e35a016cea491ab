from ops_portal.cli import main

main()
