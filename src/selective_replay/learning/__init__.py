"""Training the DQN and exporting it. Nothing else imports torch."""
