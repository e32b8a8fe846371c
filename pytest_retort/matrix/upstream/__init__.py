"""adrianco/retort's experiment files, translated into a matrix of ours."""
