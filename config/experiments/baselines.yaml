# Does one network forget with a bounded FIFO, and not with an unlimited one?
experiment:
  methods: [unlimited, fifo, single]
