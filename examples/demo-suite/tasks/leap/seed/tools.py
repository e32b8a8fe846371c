def leap(year):
    return False
