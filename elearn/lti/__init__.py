"""LTI 1.3 Advantage: launches, Deep Linking, rosters and scores."""
