# For a scrape job named bayguard. A block is normal, so only a long one is an alert.
groups:
  - name: bayguard
    rules:
      - alert: BayguardDown
        expr: up{job="bayguard"} == 0 or bayguard_deciding == 0
        for: 1m
        labels: { severity: high }
        annotations:
          summary: "{{ $labels.instance }} is not deciding or cannot be reached, so its breakers may be blocked"

      - alert: BayguardAlarm
        # Shelving an alarm silences its alert. Acknowledging it does not start the alert again.
        expr: max without (state) (bayguard_alarm_active{state=~"(un)?acknowledged"}) == 1
        annotations:
          summary: "{{ $labels.site }} {{ $labels.asset }}: {{ $labels.name }}"

      - alert: BayguardLongBlock
        expr: bayguard_breaker_permit == 0
        for: 6h
        labels: { severity: medium }
        annotations:
          summary: "{{ $labels.site }} {{ $labels.breaker }} has had no permit for 6 hours"

      - alert: BayguardDeviceUnreliable
        expr: rate(bayguard_device_faulty_updates_total[10m]) > 0.05 * rate(bayguard_device_updates_total[10m])
        for: 10m
        labels: { severity: low }
        annotations:
          summary: "{{ $labels.site }} {{ $labels.device }}: over 5 % of its readings have a fault"

      - alert: BayguardEventsHeldUp
        expr: bayguard_undelivered_events > 0
        for: 30m
        labels: { severity: low }
        annotations:
          summary: "{{ $labels.site }}: events have waited for the broker for 30 minutes"
