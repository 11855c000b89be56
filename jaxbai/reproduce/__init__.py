"""The papers' experiments: their sweeps, their figures and their claims."""
