rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a hang is told at once, and only for a main loop
    interval: 1m
    input_series:
      - {series: 'uvscope_loop_blocked_seconds{program="api.js",role="main"}', values: 0 0.3 42}
      - {series: 'uvscope_loop_blocked_seconds{program="api.js",role="worker"}', values: 9 69 129}
    alert_rule_test:
      - {eval_time: 1m, alertname: EventLoopBlocked, exp_alerts: []}
      - eval_time: 2m
        alertname: EventLoopBlocked
        exp_alerts:
          - exp_labels: {severity: critical, program: api.js, role: main}
            exp_annotations:
              summary: api.js has not polled for 42s
              description: Run `uvscope top` on its trace folder to see what it is stuck in.

  - name: lag and overload must last
    interval: 1m
    input_series:
      - series: nodejs_eventloop_delay_p99_seconds{program="api.js",role="main"}
        values: 0.3 0.3 0.001 0.12+0x10
      - series: nodejs_eventloop_utilization_ratio{program="api.js",role="main"}
        values: 1 1 0.5 0.95+0x10
    alert_rule_test:
      - {eval_time: 7m, alertname: EventLoopLagHigh, exp_alerts: []}
      - {eval_time: 7m, alertname: EventLoopOverloaded, exp_alerts: []}
      - eval_time: 8m
        alertname: EventLoopLagHigh
        exp_alerts:
          - exp_labels: {severity: warning, program: api.js, role: main}
            exp_annotations:
              summary: api.js has a lag p99 of 120ms
              description: uvscope_culprit_seconds_total names the code, and `uvscope report` the fix.
      - eval_time: 8m
        alertname: EventLoopOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, program: api.js, role: main}
            exp_annotations:
              summary: api.js is 95% busy
              description: Run more processes, shed load, or make the busiest code cheaper.

  - name: only the kind that waits is starved
    interval: 1m
    input_series:
      - {series: 'uvscope_pool_wait_seconds_bucket{program="api.js",kind="fs.open",le="0.05"}', values: 0+90x10}
      - {series: 'uvscope_pool_wait_seconds_bucket{program="api.js",kind="fs.open",le="0.5"}', values: 0+100x10}
      - {series: 'uvscope_pool_wait_seconds_bucket{program="api.js",kind="fs.open",le="+Inf"}', values: 0+100x10}
      - {series: 'uvscope_pool_wait_seconds_bucket{program="api.js",kind="zlib",le="0.05"}', values: 0+100x10}
      - {series: 'uvscope_pool_wait_seconds_bucket{program="api.js",kind="zlib",le="+Inf"}', values: 0+100x10}
      - {series: 'uvscope_pool_oldest_wait_seconds{program="api.js"}', values: 0.4+0x8 30}
    alert_rule_test:
      - {eval_time: 8m, alertname: ThreadPoolStuck, exp_alerts: []}
      - eval_time: 8m
        alertname: ThreadPoolStarved
        exp_alerts:
          - exp_labels: {severity: warning, program: api.js, kind: fs.open}
            exp_annotations:
              summary: fs.open jobs of api.js wait for a worker
              description: '`uvscope report` says behind what, and which UV_THREADPOOL_SIZE would help.'
      - eval_time: 9m
        alertname: ThreadPoolStuck
        exp_alerts:
          - exp_labels: {severity: critical, program: api.js}
            exp_annotations:
              summary: A job of api.js has been queued for 30s
              description: '`uvscope report` lists the jobs that hold the workers.'

  - name: throttling and a full heap must last, and a death is told at once
    interval: 1m
    input_series:
      - {series: 'uvscope_cpu_throttled_ratio{program="api.js"}', values: 0.5 0.5 0.02 0.3+0x20}
      - {series: 'uvscope_heap_used_ratio{program="api.js",role="main"}', values: 0.9 0.4+0x4 0.92+0x3}
      - {series: 'uvscope_out_of_memory_total{program="api.js"}', values: 0+0x9 1+0x20}
    alert_rule_test:
      - {eval_time: 7m, alertname: CpuThrottled, exp_alerts: []}
      - {eval_time: 7m, alertname: HeapNearlyFull, exp_alerts: []}
      - {eval_time: 9m, alertname: OutOfMemory, exp_alerts: []}
      - {eval_time: 25m, alertname: OutOfMemory, exp_alerts: []}
      - eval_time: 8m
        alertname: CpuThrottled
        exp_alerts:
          - exp_labels: {severity: warning, program: api.js}
            exp_annotations:
              summary: api.js is throttled 30% of the time
              description: '`uvscope report --last 10m` says what uses up its CPU quota.'
      - eval_time: 8m
        alertname: HeapNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, program: api.js, role: main}
            exp_annotations:
              summary: The heap of api.js is 92% full
              description: Find what is kept with a heap snapshot, or raise --max-old-space-size.
      - eval_time: 10m
        alertname: OutOfMemory
        exp_alerts:
          - exp_labels: {severity: critical, program: api.js}
            exp_annotations:
              summary: api.js died of a full heap
              description: '`uvscope report --last 15m` shows how the heap grew.'

  - name: a host on which nothing records
    interval: 1m
    input_series:
      - {series: 'up{job="uvscope",instance="a"}', values: 1+0x12}
      - {series: 'up{job="uvscope",instance="b"}', values: 1+0x12}
      - {series: 'uvscope_trace_readable{job="uvscope",instance="a"}', values: 1+0x12}
      - {series: 'uvscope_trace_readable{job="uvscope",instance="b"}', values: 1+0x12}
      - {series: 'uvscope_processes{job="uvscope",instance="a",state="running"}', values: 2+0x12}
      - {series: 'uvscope_processes{job="uvscope",instance="b",state="running"}', values: 0+0x12}
    alert_rule_test:
      - eval_time: 11m
        alertname: UvscopeSeesNothing
        exp_alerts:
          - exp_labels: {severity: warning, job: uvscope, instance: b}
            exp_annotations:
              summary: No process is being recorded on b
              description: Check that `uvscope metrics` runs, and the service's LD_PRELOAD and UVSCOPE_DIR.
