"""What the panels show of checked takes, and the store in which that outlasts a restart."""
