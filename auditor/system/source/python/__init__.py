"""Work out what Python source would build and run, from its syntax alone. No agent framework is known here.

Nothing is imported or run. The project's own functions are followed (interpreted) with abstract values. A
call to anything external is only recorded, with its arguments and its location.
"""
