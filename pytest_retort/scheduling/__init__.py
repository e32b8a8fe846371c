"""Which cell goes next: the queue, the budget, retries, resume and the gate."""
