"""From users' files to arms."""
