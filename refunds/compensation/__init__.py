"""What restaurants and couriers are owed for cancelled orders."""
