# Alert rules for Prometheus. They assume that the scrape job is called "reins", as it is in
# prometheus.yml. The thresholds are a starting point. docs/monitoring.md describes each metric.
groups:
  - name: reins
    rules:
      - alert: ReinsDown
        expr: up{job="reins"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The server is down, its store does not answer, or the token has expired.

      - alert: ReinsCannotRunJobs
        expr: reins_health_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails the health check of its {{ $labels.check }}"
          description: The server's log has the cause.

      - alert: ReinsModelRefusesAccount
        expr: sum by (model, kind) (increase(reins_model_errors_total{kind=~"auth|quota|config"}[15m])) > 0
          and on (model) sum by (model) (increase(reins_model_failures_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The model {{ $labels.model }} fails with errors of the kind {{ $labels.kind }}"
          description: Retrying will not help. Check the key and the credit, and run `reins check`.

      - alert: ReinsModelErrors
        expr: |
          sum by (model) (rate(reins_model_errors_total[10m]))
            > 0.25 * (sum by (model) (rate(reins_model_errors_total[10m]))
                      + sum by (model) (rate(reins_model_reply_seconds_count[10m])))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the attempts on the model {{ $labels.model }} fail"
          description: Look at reins_model_errors_total by kind. A model can have a `fallback`.

      - alert: ReinsModelSlow
        expr: histogram_quantile(0.9, sum by (model, le) (rate(reins_model_first_token_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The model {{ $labels.model }} takes more than 30 s to begin a reply"
          description: Check the provider's status.

      - alert: ReinsSpendingHigh
        expr: sum(increase(reins_model_usd_total[1h])) > 100
        labels: {severity: warning}
        annotations:
          summary: More than $100 was spent in an hour
          description: The web page's costs show who spent it.

      # A batch's jobs wait for its own slots, so they are left out.
      - alert: ReinsQueueSlow
        expr: max(reins_queue_oldest_seconds{kind="single"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has waited for a slot for more than 10 minutes
          description: If reins_slots_used is below reins_slots, its owner's own `slots` are full.

      - alert: ReinsJobsFailing
        expr: |
          sum(increase(reins_job_stops_total{status=~"failed|not_opened"}[30m])) >= 5
            and sum(increase(reins_job_stops_total{status=~"failed|not_opened"}[30m]))
                > 0.5 * sum(increase(reins_job_stops_total[30m]))
        labels: {severity: warning}
        annotations:
          summary: More than half of the jobs fail
          description: The server's log has each job's reason.

      - alert: ReinsVmStartsFailing
        expr: increase(reins_vm_start_failures_total[10m]) > increase(reins_vm_start_seconds_count[10m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Most {{ $labels.driver }} VMs fail to start on {{ $labels.instance }}"
          description: Run `reins check` there.

      - alert: ReinsHookDeliveriesRefused
        expr: sum by (hook, outcome) (increase(reins_hook_deliveries_total{hook!="(unknown)", outcome!="accepted"}[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The hook {{ $labels.hook }} refuses deliveries: {{ $labels.outcome }}"
          description: Run `reins check`, and then have the sender repeat them.

      - alert: ReinsWebhookFailing
        expr: |
          sum by (webhook) (increase(reins_webhook_calls_total{outcome!="delivered"}[1h])) > 0
            unless sum by (webhook) (increase(reins_webhook_calls_total{outcome="delivered"}[1h])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook {{ $labels.webhook }} cannot be called"
          description: Each call is retried for about a day, and then dropped.

      - alert: ReinsForgeRequestsFailing
        expr: sum(rate(reins_forge_requests_total{outcome!="answered"}[10m])) > 0.5 * sum(rate(reins_forge_requests_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most requests to forges fail
          description: Run `reins check`, which tries each git token.

      - alert: ReinsScheduleFailed
        expr: sum(increase(reins_schedule_runs_total{outcome="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A schedule could not start its job
          description: "`reins schedule ls` has the reason."

      - alert: ReinsConfigRefused
        expr: reins_config_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its new config"
          description: It runs on the old one, and may not start again. Its log has the cause.

      - alert: ReinsDiskLow
        expr: reins_disk_free_bytes < 4 * 1024 ^ 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has less than 4 GiB of free disk"
          description: Run `reins gc`, or set `expire_days`.

      - alert: ReinsCertificateExpiring
        expr: (reins_tls_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within 14 days"
          description: Renew it, and restart the server.

      - alert: ReinsOverloaded
        expr: |
          histogram_quantile(0.99, rate(reins_loop_delay_seconds_bucket[5m])) > 0.1
            or process_open_fds{job="reins"} > 0.8 * process_max_fds{job="reins"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is short of CPU or of file descriptors"
          description: Lower its `slots`, or add a server.
