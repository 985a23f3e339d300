"""The true values of continuous shapes, each with its error."""
