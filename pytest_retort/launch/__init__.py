"""One cell from end to end: its steps, its journal, and its recovery after a crash."""
