"""The fleet's shared model, which judges the light sources: those with no normal of their own."""
