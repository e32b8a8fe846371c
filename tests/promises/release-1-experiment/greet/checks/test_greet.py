def test_greets(solution):
    assert (solution.path / "greeting").read_text() == "hello\n"
