def test_median(solution):
    code = "from tools import median; print(median([4, 1, 3, 2]))"
    assert solution.run(["python", "-c", code]).stdout == "2.5\n"
