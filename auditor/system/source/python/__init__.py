"""Works out what Python source would build and run, from its syntax alone. It knows no agent framework.

Nothing is imported or run. The project's own functions are followed with stand-in values; a call of
anything from outside is only recorded, with its arguments and its place.
"""
