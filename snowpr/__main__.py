from snowpr.cli import main

main()
