from selective_replay_cli import main

main()
