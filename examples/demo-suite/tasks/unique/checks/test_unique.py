def test_unique(solution):
    code = "from tools import unique; print(unique([3, 1, 3, 2]))"
    assert solution.run(["python", "-c", code]).stdout == "[3, 1, 2]\n"
