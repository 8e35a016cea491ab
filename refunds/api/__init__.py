"""The REST API. It validates, calls the business and renders; it decides nothing."""
