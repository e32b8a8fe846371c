"""Our own tasks, written so that Harbor can run them."""
