"""Reading the code that an agent wrote, for the measures to share."""
