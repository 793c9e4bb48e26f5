"""Faults that bring customers to support. Those of one scenario are independent, each in a namespace of its own."""
