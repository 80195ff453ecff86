# Alerts show on Alertmanager's page. To be notified, give the receiver an email_configs,
# slack_configs or other block.
route:
  receiver: team
  group_by: [alertname, project]

receivers:
  - name: team
