"""Starting the nodes as processes, and keeping their discovery on this host."""
