"""What each event does, as calls on the parts."""
