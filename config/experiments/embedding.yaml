# Where the kept states lie. It shares its runs with `strategies`.
experiment:
  methods: [unlimited, distribution, coverage, surprise, reward]
  seeds: [0]
  embed: true
