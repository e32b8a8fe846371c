# What `retort tasks new` writes, by path.
task.yaml: |
  description: Count the words of a text.
  languages: [python]
  timeout_minutes: 10
  # A check may ask only for what the prompt states.
  prompt: |
    Write `wordcount.py`. It reads text on standard input, and prints the number of words in it.
    Words are separated by any white space. For empty input it prints 0.
    Write tests for it.
REQUIREMENTS.json: |
  {
    "requirements": [
      {"id": "R1", "requirement": "It prints the number of words, whatever white space parts them."},
      {"id": "R2", "requirement": "For empty input it prints 0."}
    ]
  }
checks/test_wordcount.py: |
  """Hidden from the agent. A check runs the solution as a program, and never imports it."""

  import pytest


  def count(solution, text):
      result = solution.run(["python", "wordcount.py"], input=text)
      assert result.returncode == 0, result.stderr
      return result.stdout.strip()


  @pytest.mark.requirement("R1")
  def test_counts_words(solution):
      assert count(solution, "one  two\tthree\nfour\n") == "4"


  @pytest.mark.requirement("R2")
  def test_empty_input(solution):
      assert count(solution, "") == "0"
solutions/reference/python/wordcount.py: |
  import sys


  def count_words(text):
      return len(text.split())


  if __name__ == "__main__":
      print(count_words(sys.stdin.read()))
solutions/reference/python/test_wordcount.py: |
  from wordcount import count_words


  def test_two_words():
      assert count_words("hello world") == 2
solutions/solutions.yaml: |
  # Wrong solutions show that each check can fail. `retort tasks verify` runs them.
  splits-on-spaces:
    description: Takes only a single space to part words.
    base: reference
    edits:
      - {file: wordcount.py, old: "text.split()", new: "text.split(' ')"}
    fails: [R1, R2]
