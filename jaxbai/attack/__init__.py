"""Adversaries with parameters, gradients of both games, and training."""
