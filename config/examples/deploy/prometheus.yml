# Scrapes one server. List each server of a cluster, and not their load balancer.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: reins
    # For a server with its own `tls`, add "scheme: https".
    authorization:
      credentials_file: reins-token
    static_configs:
      - targets: ["127.0.0.1:7347"]
