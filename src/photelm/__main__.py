from photelm.cli import main

main()
