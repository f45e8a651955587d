rule_files: [rules.yml]
tests:
  - name: an agent that is gone or stuck, and one that only restarts
    interval: 1m
    input_series:
      - { series: 'up{job="bayguard", instance="gone"}', values: 1 0x5 }
      - { series: 'up{job="bayguard", instance="restarted"}', values: 1 1 0 1x3 }
      - { series: 'bayguard_deciding{instance="stuck"}', values: 1 0x5 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="BayguardDown", alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - { labels: '{instance="gone"}', value: 1 }
          - { labels: '{instance="stuck"}', value: 1 }

  - name: an alarm keeps its severity, unless it is shelved or has cleared
    interval: 1m
    input_series:
      - { series: 'bayguard_alarm_active{site="north", asset="q1", name="resistor_hot", severity="high", state="unacknowledged"}', values: 1x5 }
      - { series: 'bayguard_alarm_active{site="north", asset="q2", name="resistor_hot", severity="high", state="shelved"}', values: 1x5 }
      - { series: 'bayguard_alarm_active{site="north", asset="q3", name="resistor_hot", severity="high", state="returned_unacknowledged"}', values: 0x5 }
    alert_rule_test:
      - alertname: BayguardAlarm
        eval_time: 1m
        exp_alerts:
          - exp_labels: { site: north, asset: q1, name: resistor_hot, severity: high }
            exp_annotations: { summary: "north q1: resistor_hot" }

  - name: the wait after a lost history is no alert
    interval: 1m
    input_series:
      - { series: 'bayguard_breaker_permit{site="north", breaker="q1"}', values: 0x400 }
      - { series: 'bayguard_breaker_permit{site="north", breaker="q2"}', values: 1x140 0x229 1x30 }
    alert_rule_test:
      - alertname: BayguardLongBlock
        eval_time: 365m
        exp_alerts:
          - exp_labels: { site: north, breaker: q1, severity: medium }
            exp_annotations: { summary: north q1 has had no permit for 6 hours }

  - name: a bad link, and events that wait
    interval: 1m
    input_series:
      - { series: 'bayguard_device_updates_total{device="bad"}', values: 0+600x40 }
      - { series: 'bayguard_device_faulty_updates_total{device="bad"}', values: 0+60x40 }
      - { series: 'bayguard_device_updates_total{device="good"}', values: 0+600x40 }
      - { series: 'bayguard_device_faulty_updates_total{device="good"}', values: 0+6x40 }
      - { series: 'bayguard_undelivered_events{site="north"}', values: 3x40 }
      - { series: 'bayguard_undelivered_events{site="south"}', values: 3x10 0x30 }
    promql_expr_test:
      - expr: count by (alertname, device, site) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="BayguardDeviceUnreliable", device="bad"}', value: 1 }
          - { labels: '{alertname="BayguardEventsHeldUp", site="north"}', value: 1 }
