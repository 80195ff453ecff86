"""Labels that name the better of two things."""
