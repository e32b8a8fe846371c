def test_drops_accents_and_punctuation(solution):
    assert solution.run(["python", "slug.py", "Olá, São Paulo!"]).stdout == "ola-sao-paulo\n"
