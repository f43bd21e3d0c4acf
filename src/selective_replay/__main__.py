from selective_replay.cli.main import main

main()
