PROMPT = "Answer at length."
MODEL = "gpt-4.1"
TOKENS = 10_000  # $0.02 of input
CALLS = 1
WRONG = ()  # the cases that get a wrong answer
