"""The business: cancellations, refunds, and what restaurants and couriers are owed."""
