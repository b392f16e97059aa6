"""What every layer needs: errors, units, memory and thread limits, stored files."""
