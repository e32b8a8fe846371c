"""The providers' APIs, as the scripted model serves them."""
