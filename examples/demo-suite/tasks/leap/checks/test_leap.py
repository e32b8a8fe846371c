def test_leap(solution):
    code = "from tools import leap; print(leap(1900), leap(2000))"
    assert solution.run(["python", "-c", code]).stdout == "False True\n"
