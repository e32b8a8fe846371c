"""One cell from end to end, and the decisions that span cells."""
