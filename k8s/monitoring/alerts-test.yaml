rule_files: [alerts.yaml]
evaluation_interval: 1h
tests:
  - interval: 1h
    input_series:
      - {series: 'cortiflow_last_run_failed{study="moth"}', values: 0 1 0}
      - {series: 'cortiflow_last_success_timestamp_seconds{study="moth"}', values: 0+0x80}
      - {series: 'cortiflow_longest_task_seconds{study="moth",stage="fit"}', values: 600 36000}
    alert_rule_test:
      - {eval_time: 0h, alertname: CortiflowRunFailed, exp_alerts: []}
      - eval_time: 1h
        alertname: CortiflowRunFailed
        exp_alerts:
          - exp_labels: {study: moth, severity: warning}
            exp_annotations: {summary: The latest run of moth failed.}
      - {eval_time: 2h, alertname: CortiflowRunFailed, exp_alerts: []}
      - {eval_time: 71h, alertname: CortiflowNoRecentSuccess, exp_alerts: []}
      - eval_time: 73h
        alertname: CortiflowNoRecentSuccess
        exp_alerts:
          - exp_labels: {study: moth, severity: warning}
            exp_annotations: {summary: moth has not succeeded for three days.}
      - {eval_time: 0h, alertname: CortiflowTaskNearTimeout, exp_alerts: []}
      - eval_time: 1h
        alertname: CortiflowTaskNearTimeout
        exp_alerts:
          - exp_labels: {study: moth, stage: fit, severity: info}
            exp_annotations: {summary: A fit task of moth took over 9 of a pod's 12 hours.}
