groups:
  - name: cortiflow
    rules:
      - alert: CortiflowRunFailed
        expr: cortiflow_last_run_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "The latest run of {{ $labels.study }} failed."
      # Suits daily schedules. For a study that is finished, delete its group from the Pushgateway.
      - alert: CortiflowNoRecentSuccess
        expr: time() - cortiflow_last_success_timestamp_seconds > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.study }} has not succeeded for three days."
      - alert: CortiflowTaskNearTimeout
        expr: cortiflow_longest_task_seconds > 9 * 3600
        labels: {severity: info}
        annotations:
          summary: "A {{ $labels.stage }} task of {{ $labels.study }} took over 9 of a pod's 12 hours."
      - alert: CortiflowAuditFailed
        expr: cortiflow_audit_failed_checks > 0
        labels: {severity: warning}
        annotations:
          summary: "The latest audit of {{ $labels.study }} failed."
