"""What every suite needs: set-up, timing, checks and tables."""
