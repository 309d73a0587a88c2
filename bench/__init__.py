"""Times Uncanny beside its peers. docs/internals/speed.md has the method."""
