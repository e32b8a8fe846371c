def clock(seconds):
    return str(seconds)
