"""What Finance takes away, as CSV and XLSX."""
