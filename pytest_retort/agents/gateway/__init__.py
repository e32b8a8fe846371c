"""An agent behind the model gateway: how it is pointed there, and what is counted."""
