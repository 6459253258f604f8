from wobrec.cli import main

main()
