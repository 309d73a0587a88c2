"""`uncanny report`: what a program would meet on a card."""
