def test_initials(solution):
    code = "from tools import initials; print(initials('jean-luc picard'))"
    assert solution.run(["python", "-c", code]).stdout == "JLP\n"
