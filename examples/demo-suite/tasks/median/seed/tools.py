def median(numbers):
    return numbers[0]
