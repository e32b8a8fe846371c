def test_clock(solution):
    code = "from tools import clock; print(clock(61))"
    assert solution.run(["python", "-c", code]).stdout == "1:01\n"
