def test_chunks(solution):
    code = "from tools import chunks; print(chunks([1, 2, 3], 2))"
    assert solution.run(["python", "-c", code]).stdout == "[[1, 2], [3]]\n"
