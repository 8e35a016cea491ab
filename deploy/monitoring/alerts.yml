# Every web host serves the same figures, so the rules take the maximum over them, never the sum.
groups:
  - name: ops-portal
    rules:
      - alert: OpsPortalUnseen
        expr: absent(ops_portal_workers)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No metrics are coming. The web server or the database is down, or the key was revoked.

      - alert: OpsPortalWorkersSilent
        expr: max(ops_portal_workers) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No worker is running, so no refund moves. Restarting them is safe.

      - alert: OpsPortalWorkLate
        expr: max by (service) (ops_portal_worker_lag_seconds{service!~"events:.*"}) > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Due work for {{ $labels.service }} is waiting. Look at its limits and at the workers.

      - alert: OpsPortalPromisesPastDue
        expr: max(ops_portal_refunds_past_due) > 0
        labels: {severity: page}
        annotations:
          summary: Customers have not been paid by the time that they were promised.

      - alert: OpsPortalCircuitOpen
        expr: max by (service) (ops_portal_circuit_open) == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Calls to {{ $labels.service }} are failing. Its work waits, and resumes by itself.

      - alert: OpsPortalStuck
        expr: max by (service, cause) (ops_portal_stuck_by_cause) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Sagas are stuck ({{ $labels.cause }}). See the stuck queue.

      - alert: OpsPortalOutcomesUnknown
        expr: max by (service) (ops_portal_unknown_outcomes{service!~"events:.*"}) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: Calls to {{ $labels.service }} may have gone through. Repeat none by hand.

      - alert: OpsPortalLeftPaused
        expr: max by (service) (ops_portal_service_paused) == 1
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: Calls to {{ $labels.service }} have been paused for two hours.
