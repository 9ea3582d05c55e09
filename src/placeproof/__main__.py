from placeproof.cli import main

main()
