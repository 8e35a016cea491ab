"""The console's pages. They read, and hand every change to an operation or to `triage`."""
