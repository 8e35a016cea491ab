"""What on-call sees: probes, metrics and logs."""
