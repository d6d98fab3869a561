"""Page images: what each model family takes, and how they travel."""
