"""--retort-race: spends runs on the stacks that may still be the best."""
