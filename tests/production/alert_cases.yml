# For promtool: two hosts report a portal in every kind of trouble, and then a healthy one.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ops_portal_workers{instance="a"}', values: 0x130 2x10}
      - {series: 'ops_portal_workers{instance="b"}', values: 0x130 2x10}
      - {series: 'ops_portal_worker_lag_seconds{service="acme"}', values: 61x130 60x10}
      - {series: 'ops_portal_worker_lag_seconds{service="events:crm"}', values: 900x140}
      - {series: ops_portal_refunds_past_due, values: 1x130 0x10}
      - {series: 'ops_portal_circuit_open{service="acme"}', values: 1x130 0x10}
      - {series: 'ops_portal_stuck_by_cause{service="acme",cause="late"}', values: 3x130 stale}
      - {series: 'ops_portal_unknown_outcomes{service="acme"}', values: 1x130 0x10}
      - {series: 'ops_portal_service_paused{service="acme"}', values: 1x130 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 125m
        exp_samples:
          - {labels: '{alertname="OpsPortalWorkersSilent"}', value: 1}
          - {labels: '{alertname="OpsPortalWorkLate"}', value: 1}
          - {labels: '{alertname="OpsPortalPromisesPastDue"}', value: 1}
          - {labels: '{alertname="OpsPortalCircuitOpen"}', value: 1}
          - {labels: '{alertname="OpsPortalStuck"}', value: 1}
          - {labels: '{alertname="OpsPortalOutcomesUnknown"}', value: 1}
          - {labels: '{alertname="OpsPortalLeftPaused"}', value: 1}
      - expr: ALERTS
        eval_time: 140m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 160m
        exp_samples:
          - {labels: '{alertname="OpsPortalUnseen"}', value: 1}
