"""What people do: checked, approved where need be, and kept."""
