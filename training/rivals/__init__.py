"""Fitted rivals of the rules that decide splits, steps and breaks. `python -m training fit` compares them."""
