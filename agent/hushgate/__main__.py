from hushgate.cli import main

main()
