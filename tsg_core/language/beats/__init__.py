"""Reads the beats of a prompt: the stretches of it that have a time, or a place in an order.

It goes by structure alone (markers, labels, lines and paragraphs), and changes nothing in the prompt.
"""
