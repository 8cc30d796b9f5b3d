# The limits are those at which `uvscope report` says "bad" or "critical".
# Test with `promtool test rules alerts.test.yml`.
groups:
  - name: uvscope
    rules:
      - alert: EventLoopBlocked
        expr: uvscope_loop_blocked_seconds{role="main"} > 5
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.program }} has not polled for {{ $value | humanizeDuration }}'
          description: Run `uvscope top` on its trace folder to see what it is stuck in.

      - alert: EventLoopLagHigh
        expr: nodejs_eventloop_delay_p99_seconds{role="main"} > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.program }} has a lag p99 of {{ $value | humanizeDuration }}'
          description: uvscope_culprit_seconds_total names the code, and `uvscope report` the fix.

      - alert: EventLoopOverloaded
        expr: nodejs_eventloop_utilization_ratio{role="main"} > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.program }} is {{ $value | humanizePercentage }} busy'
          description: Run more processes, shed load, or make the busiest code cheaper.

      - alert: ThreadPoolStarved
        expr: histogram_quantile(0.99, rate(uvscope_pool_wait_seconds_bucket[2m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.kind }} jobs of {{ $labels.program }} wait for a worker'
          description: '`uvscope report` says behind what, and which UV_THREADPOOL_SIZE would help.'

      - alert: ThreadPoolStuck
        expr: uvscope_pool_oldest_wait_seconds > 10
        labels: {severity: critical}
        annotations:
          summary: 'A job of {{ $labels.program }} has been queued for {{ $value | humanizeDuration }}'
          description: '`uvscope report` lists the jobs that hold the workers.'

      - alert: CpuThrottled
        expr: uvscope_cpu_throttled_ratio > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.program }} is throttled {{ $value | humanizePercentage }} of the time'
          description: '`uvscope report --last 10m` says what uses up its CPU quota.'

      - alert: HeapNearlyFull
        expr: uvscope_heap_used_ratio > 0.85
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'The heap of {{ $labels.program }} is {{ $value | humanizePercentage }} full'
          description: Find what is kept with a heap snapshot, or raise --max-old-space-size.

      - alert: OutOfMemory
        expr: increase(uvscope_out_of_memory_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.program }} died of a full heap'
          description: '`uvscope report --last 15m` shows how the heap grew.'

      # Without this, the other alerts would fall silent together with the recording.
      - alert: UvscopeSeesNothing
        expr: >
          up{job="uvscope"} unless on (job, instance)
          (uvscope_processes{state="running"} > 0 and on (job, instance) uvscope_trace_readable == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'No process is being recorded on {{ $labels.instance }}'
          description: Check that `uvscope metrics` runs, and the service's LD_PRELOAD and UVSCOPE_DIR.
