"""What every game shares: records, exact counts, selection and random draws."""
